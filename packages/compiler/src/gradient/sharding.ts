/**
 * Finds the sizes that an operator can be cut along, so that each device runs it unchanged on its own part.
 *
 *   c[m, n] = sum(a[m, k] * b[k, n] for k in range(K))   M cuts a and c;  N cuts b and c;  K cuts a and b, and c is a partial sum
 *
 * A size can be cut if its indices only ever subscript its own axes, and nothing but a sum runs across it.
 * Under `H % G == 0`, `H` and `G` may be cut together, which keeps `H // G` as it is.
 */

import { type Clause, DTYPES, type Operator, subterms, type TensorDeclaration, type Term } from "@einkorn/spec";
import { withoutCalls } from "./inline-calls.ts";
import { GradientRefusal, type Program } from "./program.ts";
import { contains, isLiteral, isLoop } from "./terms.ts";

export interface Sharding {
  /** The sizes that are cut. Where there are two, the devices must divide the last evenly. */
  readonly sizes: readonly string[];
  /** For each argument and output: the axis that is cut, or whether each device has all of it or a term of its sum. */
  readonly placements: Readonly<Record<string, number | "whole" | "partial">>;
}

/** What a device computes: the true value, a term of it, 0 (which is both), or a position within its part of a size. */
type Local = "whole" | "partial" | "zero" | `in ${string}`;
type Scope = ReadonlyMap<string, Local>;

class CannotCut extends Error {}

function need(holds: unknown): asserts holds {
  if (!holds) throw new CannotCut();
}

const isTrue = (local: Local): boolean => local === "whole" || local === "zero";

function sumOf(parts: readonly Local[]): Local {
  const [first = "zero", ...others] = parts.filter((part) => part !== "zero");
  need(!first.startsWith("in ") && others.every((other) => other === first));
  return first;
}

class Cut {
  private readonly known = new Map<string, Local>();
  private readonly recurrent: ReadonlySet<string>;

  constructor(
    private readonly program: Program,
    private readonly sizes: readonly string[],
  ) {
    const cycles = program.ordered([...program.definitions.keys()]).filter(({ cyclic }) => cyclic);
    this.recurrent = new Set(cycles.flatMap(({ nodes }) => nodes));
  }

  private positionIn(size: Term): Local | undefined {
    return size.kind === "size" && this.sizes.includes(size.name) ? `in ${size.name}` : undefined;
  }

  /** Whether a term is the first size divided by, or taken modulo, the second. */
  private isRatio(term: Term, op = "floordiv"): boolean {
    const value = (term.kind === "read" && term.indices.length === 0 && this.program.opened(term)) || term;
    const names = value.kind === "apply" && value.op === op ? value.operands : [];
    return names.length === 2 && names.every((each, at) => each.kind === "size" && each.name === this.sizes[at]);
  }

  axisOf({ shape, star }: TensorDeclaration): number | undefined {
    const cut = shape.flatMap((size, axis) => (this.positionIn(size) ? axis : []));
    need(cut.length <= 1 && shape.every((size) => this.positionIn(size) ?? isTrue(this.of(size, new Map()))));
    need(star === undefined || cut[0] !== 0 || this.sizes.length === 1);
    return cut.at(0);
  }

  /** The scope inside clauses, and whether one of them runs across the cut. */
  private enter(clauses: readonly Clause[], outer: Scope): { scope: Scope; crosses: boolean } {
    const scope = new Map(outer);
    let crosses = false;
    for (const clause of clauses) {
      const position =
        isLoop(clause) && isLiteral(clause.start, 0) && clause.step === 1n && this.positionIn(clause.stop);
      const terms = position ? [] : isLoop(clause) ? [clause.start, clause.stop] : [clause.condition];
      need(terms.every((term) => isTrue(this.of(term, scope))) && !(position && crosses));
      crosses ||= Boolean(position);
      if (isLoop(clause)) scope.set(clause.index, position || "whole");
      if (isLoop(clause) && isLiteral(clause.start, 0) && this.isRatio(clause.stop))
        scope.set(`run ${clause.index}`, "whole");
      else if (isLoop(clause)) scope.delete(`run ${clause.index}`);
    }
    return { scope, crosses };
  }

  private checkSubscripts(tensor: TensorDeclaration, subscripts: readonly Term[], scope: Scope): void {
    for (const [axis, subscript] of subscripts.entries()) {
      const [local, position] = [this.of(subscript, scope), this.positionIn(tensor.shape[axis])];
      need(position ? local === position : isTrue(local));
    }
  }

  private remembered(key: string, name: string, find: () => Local): Local {
    if (!this.known.has(key)) {
      this.known.set(key, "whole");
      const local = find();
      need(isTrue(local) || !this.recurrent.has(name));
      this.known.set(key, local);
    }
    return this.known.get(key) as Local;
  }

  /** What a declared tensor ends up holding. */
  contents(tensor: TensorDeclaration): Local {
    const { name, role, dtype } = tensor;
    return this.remembered(name, name, () => {
      const [definition, isCut] = [this.program.definitions.get(name), this.axisOf(tensor) !== undefined];
      const start = definition && this.of(definition.value, this.enter(this.program.loopsOver(name), new Map()).scope);
      const written = this.program.writesTo(name).map(({ clauses, indices, value, mode }): Local => {
        const { scope, crosses } = this.enter(clauses, new Map());
        this.checkSubscripts(tensor, indices, scope);
        const local = this.of(value, scope);
        need(!crosses || (isTrue(local) && (isCut || mode === "add")));
        return crosses && !isCut ? "partial" : local;
      });
      const local = sumOf([start ?? (role === "input" || role === "inout" ? "whole" : "zero"), ...written]);
      need(local !== "partial" || (!isCut && role !== "inout" && DTYPES[dtype].bytes > 1));
      return local;
    });
  }

  private ofRead(term: Term & { kind: "read" }, scope: Scope): Local {
    const tensor = this.program.tensors.get(term.name);
    if (tensor) {
      this.checkSubscripts(tensor, term.indices, scope);
      return tensor.role === "inout" && !term.updated ? "whole" : this.contents(tensor);
    }
    const { indices = [], value = term } = this.program.definitions.get(term.name) ?? {};
    const given = term.indices
      .map((subscript) => this.of(subscript, scope))
      .map((local) => (local === "zero" ? "whole" : local));
    need(!given.includes("partial"));
    const inner = new Map(indices.map((index, at) => [index, given[at]]));
    return this.remembered(`${term.name} ${given}`, term.name, () => this.of(value, inner));
  }

  /** `h // (H // G)` is a position in `G`, and `g * (H // G) + r` one in `H`. */
  private converted({ op, operands: [a, b] }: Term & { kind: "apply" }, scope: Scope): Local | undefined {
    const [many, few] = this.sizes.map((size): Local => `in ${size}`);
    if (op === "floordiv" && this.isRatio(b) && this.of(a, scope) === many) return few;
    const steps =
      op === "add" && b.kind === "index" && scope.has(`run ${b.name}`) && a.kind === "apply" && a.op === "mul";
    return steps && this.isRatio(a.operands[1]) && this.of(a.operands[0], scope) === few ? many : undefined;
  }

  of(term: Term, scope: Scope): Local {
    if (this.isRatio(term) || this.isRatio(term, "mod")) return "whole";
    const parts = (): Local[] => subterms(term).map((part) => this.of(part, scope));
    switch (term.kind) {
      case "literal":
        return isLiteral(term, 0) ? "zero" : "whole";
      case "index":
        return scope.get(term.name) as Local;
      case "size":
        need(!this.positionIn(term));
        return "whole";
      case "param": {
        const fallback = this.program.source.params.find(({ name }) => name === term.name)?.fallback;
        need(!fallback || isTrue(this.of(fallback, new Map())));
        return "whole";
      }
      case "read":
        return this.ofRead(term, scope);
      case "select": {
        const [condition, ...arms] = parts();
        need(isTrue(condition));
        return sumOf(arms);
      }
      case "reduce":
      case "argsort": {
        const { scope: inner, crosses } = this.enter(term.clauses, scope);
        const [body, adds] = [this.of(term.body, inner), term.kind === "reduce" && term.op === "sum"];
        need((adds || !crosses) && (isTrue(body) || (adds && !crosses && body === "partial")));
        need(term.kind === "reduce" || isTrue(this.of(term.rank, scope)));
        return crosses || body === "partial" ? "partial" : "whole";
      }
      default: {
        const position = term.kind === "apply" && this.converted(term, scope);
        if (position) return position;
        const locals = parts();
        if (locals.every(isTrue)) return "whole";
        const op =
          term.kind === "apply"
            ? term.op
            : term.kind === "convert" && DTYPES[term.to].kind === "float" && DTYPES[term.to].bytes > 1 && "neg";
        if (op === "add" || op === "sub" || op === "neg") return sumOf(locals);
        need(
          (op === "mul" || (op === "div" && isTrue(locals[1]))) && locals.includes("partial") && locals.some(isTrue),
        );
        return "partial";
      }
    }
  }
}

function cutAlong(program: Program, sizes: readonly string[]): Sharding[] {
  const cut = new Cut(program, sizes);
  const outer = program.withRole("input", "inout", "output");
  try {
    need(program.requires.every(({ condition }) => isTrue(cut.of(condition, new Map()))));
    const placements = outer.map((tensor) => {
      const isPartial = cut.contents(tensor) === "partial";
      return [tensor.name, cut.axisOf(tensor) ?? (isPartial ? "partial" : "whole")] as const;
    });
    // The axes that a star stands for are cut one by one, which a tensor that has them as one could not follow.
    const starred = outer.filter(({ star }) => star === sizes[0]).length;
    need(starred === 0 || starred === placements.filter(([, placement]) => typeof placement === "number").length);
    return [{ sizes, placements: Object.fromEntries(placements) }];
  } catch (error) {
    if (error instanceof CannotCut) return [];
    throw error;
  }
}

/** Every way to cut the operator. One that is too hard to follow has none, and each device then runs all of it. */
export function deriveShardings(operator: Operator): Sharding[] {
  try {
    const program = withoutCalls(operator);
    const pairs: string[][] = [];
    for (const { condition } of program.requires) {
      contains(condition, (term) => {
        const names =
          term.kind === "apply" && term.op === "mod"
            ? term.operands.flatMap((each) => (each.kind === "size" ? each.name : []))
            : [];
        return names.length === 2 && pairs.push(names) > 0;
      });
    }
    return [...operator.sizes.map(({ name }) => [name]), ...pairs].flatMap((sizes) => cutAlong(program, sizes));
  } catch (error) {
    if (error instanceof RangeError || error instanceof GradientRefusal) return [];
    throw error;
  }
}
