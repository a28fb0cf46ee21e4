/** One call of an operator as a script: a function for each definition, each write and each tensor that is read. */

import type { BoundCall } from "../call/shapes.ts";
import { RunError } from "../errors.ts";
import type { Definition, Write } from "../operator.ts";
import { rowMajorStrides } from "../tensor.ts";
import { forEachTerm } from "../terms.ts";
import { Recursion } from "./recursion.ts";
import { type Context, Script } from "./script.ts";
import { fromScalar, type Value, type Values } from "./values.ts";

export interface Memory {
  /** Inputs and inouts as they came in. An optional input may be missing. */
  readonly incoming: ReadonlyMap<string, Values>;
  /** Final values, which are filled in before anything reads them. */
  readonly final: ReadonlyMap<string, Values>;
}

/** Fills or updates the elements of one tensor. */
export type Step = (target: Values) => void;

/** A definition of up to this many cheap operations is computed again at each use, rather than remembered. */
const RECOMPUTED_COST = 24;
/** A chain of definitions that is longer than this is evaluated in pieces, as a recurrence is. */
const DIRECT_DEPTH = 50;

export class Program {
  private readonly script = new Script();
  private readonly recursion = new Recursion();
  private readonly functions = new Map<string, string>();
  private readonly measures = new Map<string, { cost: number; depth: number }>();
  private readonly recurrenceOf = new Map<string, ReadonlySet<string>>();
  private readonly steps = new Map<Definition | Write, string>();

  constructor(
    private readonly bound: BoundCall,
    private readonly memory: Memory,
  ) {
    for (const { members } of bound.operator.recurrences) {
      const names = new Set(members.map(({ name }) => name));
      for (const name of names) this.recurrenceOf.set(name, names);
    }
  }

  /** Definitions are added after those that they read, as far as recurrences allow. */
  addDefinition(definition: Definition): void {
    const { name, value } = definition;
    const indices = definition.indices.map(() => this.script.fresh("i"));
    const variables = new Map(definition.indices.map((index, axis) => [index, indices[axis]]));
    const body = this.script.term(value, { ...this.context(name, this.recurrenceOf.get(name)), indices: variables });
    const target = this.functionFor(`value ${name}`);
    const isDeclared = this.memory.final.has(name);
    const { cost, depth } = this.measure(definition);

    let code = `return ${body};`;
    if (this.recurrenceOf.has(name) || (!isDeclared && depth > DIRECT_DEPTH)) {
      const postponed = this.script.fresh("step");
      code = this.script.remembered(indices, (slot) => {
        const run = `${this.script.constant(this.recursion)}.run(() => (${slot} = ${body}))`;
        this.script.declare(`function ${postponed}(${["row", ...indices]}) { return ${run}; }`);
        return `${postponed}(${["row", ...indices]})`;
      });
      if (isDeclared) code = `${this.position(name, indices)}; ${code}`;
    } else if (!isDeclared && cost > RECOMPUTED_COST) {
      code = this.script.remembered(indices, (slot) => `(${slot} = ${body})`);
    }
    this.script.declare(`function ${target}(${indices}) { ${code} }`);
    if (!isDeclared) {
      this.measures.set(name, { cost: cost > RECOMPUTED_COST ? 1 : cost, depth });
      return;
    }
    const loops = indices.map(
      (index, axis) => `for (let ${index} = 0; ${index} < ${this.bound.extents[name][axis]}; ${index}++)`,
    );
    const fill = `let next = 0; if (target.length > 0) ${loops.join(" ")} target[next++] = ${target}(${indices});`;
    this.steps.set(definition, `(target) => { ${fill} }`);
  }

  addWrite(write: Write): void {
    const { script } = this;
    const code = script.loops(write.clauses, this.context(write.target), (context) => {
      const position = this.position(
        write.target,
        write.indices.map((index) => script.term(index, context)),
      );
      const value = script.term(write.value, context);
      const stored =
        write.mode === "add" ? script.operation("add", write.value.type, ["target[position]", value], context) : value;
      return `const position = ${position}; target[position] = ${stored};`;
    });
    this.steps.set(write, `(target) => { ${code} }`);
  }

  /** The step of each write, and of each definition of a declared tensor. */
  compile(): Map<Definition | Write, Step> {
    const steps = this.script.compile<Step[]>(`[${[...this.steps.values()]}]`)();
    return new Map(Array.from(this.steps.keys(), (statement, position) => [statement, steps[position]]));
  }

  private measure({ value }: Definition): { cost: number; depth: number } {
    let [cost, depth] = [0, 0];
    forEachTerm(value, (term) => {
      const read = term.kind === "read" ? this.measures.get(term.name) : undefined;
      const isSlow =
        term.kind === "reduce" || (term.kind === "apply" && term.type !== "i64" && term.operands.length === 1);
      cost += isSlow ? Infinity : (read?.cost ?? 1);
      depth = Math.max(depth, read?.depth ?? 0);
    });
    return { cost, depth: depth + 1 };
  }

  private functionFor(key: string, write?: (name: string) => string): string {
    const known = this.functions.get(key);
    if (known) return known;
    const name = this.script.fresh("f");
    this.functions.set(key, name);
    if (write) this.script.declare(write(name));
    return name;
  }

  /** Code for the row-major position of an element, which raises where a subscript is out of range. */
  private position(tensor: string, subscripts: readonly string[]): string {
    const extent = this.bound.extents[tensor];
    const refuse = (...given: Value[]): never => {
      throw new RunError(
        `\`${tensor}[${given.join(", ")}]\` is out of range: \`${tensor}\` has the shape [${extent.join(", ")}].`,
      );
    };
    const target = this.functionFor(`position ${tensor}`, (name) => {
      const indices = extent.map((_, axis) => `at${axis}`);
      const inRange = ["true", ...indices.map((index, axis) => `${index} >= 0 && ${index} < ${extent[axis]}`)].join(
        " && ",
      );
      const sum = ["0", ...rowMajorStrides(extent).map((stride, axis) => `${indices[axis]} * ${stride}`)].join(" + ");
      return `function ${name}(${indices}) { return ${inRange} ? ${sum} : ${this.script.call(refuse, ...indices)}; }`;
    });
    return `${target}(${subscripts})`;
  }

  /** Members of `recurrence` are read from their definitions, unrounded. */
  private context(owner: string, recurrence?: ReadonlySet<string>): Context {
    const { script, bound, memory } = this;
    const named: Context["named"] = (term, subscripts) => {
      const { name } = term;
      if (term.kind !== "read")
        return script.constant(term.kind === "size" ? bound.sizes[name] : fromScalar(bound.params[name]));
      const incoming = term.updated ? undefined : memory.incoming.get(name);
      if (!Object.hasOwn(bound.extents, name) || (!incoming && recurrence?.has(name))) {
        return `${this.functionFor(`value ${name}`)}(${subscripts})`;
      }
      const values = incoming ?? memory.final.get(name);
      if (values) return `${script.constant(values)}[${this.position(name, subscripts)}]`;
      const fallback = bound.operator.tensors.find((tensor) => tensor.name === name)?.fallback ?? 0;
      return `(${this.position(name, subscripts)}, ${script.constant(fromScalar(fallback))})`;
    };
    return { indices: new Map(), used: new Set(), owner, named };
  }
}
