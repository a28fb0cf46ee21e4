/** The reference evaluator: the statements as written, in double precision, rounded only where the spec rounds. */

import { bindCall, type CallArguments, givenTensors } from "../call/bind-call.ts";
import { joinItems, partsOf } from "../call/lists.ts";
import type { BoundCall } from "../call/shapes.ts";
import { DTYPES } from "../dtype.ts";
import { RunError } from "../errors.ts";
import { components } from "../graph.ts";
import type { Call, Definition, Operator, TensorDeclaration, Term, Write } from "../operator.ts";
import type { Spec } from "../spec.ts";
import { allocateTensor, copyElements, elementCount, rowMajorStrides, type Tensor, tensorFrom } from "../tensor.ts";
import { clauseTerms, forEachTerm, type TermOf } from "../terms.ts";
import { inoutOf, outputOf, updatesOf } from "../updates.ts";
import { Program } from "./program.ts";
import { converter, copyValues, readValues, type Values, writeValues, zeros } from "./values.ts";

export interface EvaluateOptions {
  /** Gives float results as `f64` tensors, from before their last rounding. Inouts are still updated in place. */
  readonly unrounded?: boolean;
}

interface Computed {
  readonly rounded: Values;
  readonly unrounded: Values;
}

function isResult({ role }: TensorDeclaration): boolean {
  return role === "output" || role === "inout";
}

/** A declared tensor after its first `count` updates. */
interface Version {
  readonly tensor: TensorDeclaration;
  readonly count: number;
}

/** What is computed in one go: a version, a call, or the undeclared definition of that name. */
type Work = Version | Call | string;

function readsOf(terms: readonly Term[]): TermOf<"read">[] {
  const reads: TermOf<"read">[] = [];
  for (const term of terms) forEachTerm(term, (part) => part.kind === "read" && reads.push(part));
  return reads;
}

class Evaluation {
  private readonly operator: Operator;
  private readonly versions = new Map<string, Version[]>();
  /** The call that gives each of its results. */
  private readonly givers: ReadonlyMap<string, Call>;
  private readonly callees = new Map<Call, Map<string, Computed>>();
  /** The latest version of each tensor. A read sees only the last, since it is ordered after that. */
  private readonly computed = new Map<string, Computed>();
  private readonly final = new Map<string, Values>();

  constructor(
    private readonly bound: BoundCall,
    private readonly incoming: ReadonlyMap<string, Values>,
  ) {
    const { operator } = bound;
    this.operator = operator;
    this.givers = new Map(operator.calls.flatMap((call) => call.results.map((name) => [name, call])));
    for (const tensor of operator.tensors.filter(({ role }) => role !== "input")) {
      const length = updatesOf(operator, tensor.name).length + 1;
      this.versions.set(
        tensor.name,
        Array.from({ length }, (_, count) => ({ tensor, count })),
      );
    }
  }

  /** Computes the results, and all that they need. */
  run(): Map<string, Computed> {
    const { tensors, definitions } = this.operator;
    const roots = tensors.filter(isResult).flatMap(({ name }) => this.versions.get(name)?.at(-1) ?? []);
    const order = components<Work>(roots, (work) => this.needs(work)).flatMap(({ nodes }) => nodes);
    const versions = order.filter((work) => typeof work !== "string" && "tensor" in work);
    for (const { name, dtype } of versions.filter(({ count }) => count === 0).map(({ tensor }) => tensor)) {
      const [rounded, unrounded] = [0, 0].map(() => zeros(dtype, elementCount(this.bound.extents[name])));
      this.final.set(name, rounded);
      this.computed.set(name, { rounded, unrounded });
    }

    const program = new Program(this.bound, { incoming: this.incoming, final: this.final });
    for (const work of order) {
      const statement = typeof work === "string" ? definitions.get(work) : "tensor" in work && this.statementOf(work);
      if (statement && "mode" in statement) program.addWrite(statement);
      else if (statement && "value" in statement) program.addDefinition(statement);
    }
    const steps = program.compile();
    for (const version of versions) this.compute(version, steps);
    return this.computed;
  }

  private statementOf({ tensor: { name }, count }: Version): Definition | Write | Call | undefined {
    if (count > 0) return updatesOf(this.operator, name)[count - 1];
    return this.operator.definitions.get(name) ?? this.givers.get(name);
  }

  /** Within the recurrence of `reader`, a member is read before any update. */
  private sourcesOf(reads: readonly { name: string; updated: boolean }[], reader?: string): Work[] {
    const members = this.operator.recurrences.find((each) => each.members.some(({ name }) => name === reader))?.members;
    return reads
      .filter(({ name, updated }) => updated || !this.incoming.has(name))
      .map(({ name }) => this.versions.get(name)?.at(members?.some((each) => each.name === name) ? 0 : -1) ?? name);
  }

  private needs(work: Work): Work[] {
    if (typeof work === "string") {
      const definition = this.operator.definitions.get(work);
      return definition ? this.sourcesOf(readsOf([definition.value]), work) : [];
    }
    if ("callee" in work) {
      return work.callee.tensors.flatMap(({ name: formal, role }) => {
        const given = work.tensors.get(formal);
        if (!given || role !== "inout") return this.sourcesOf(given ? [given] : []);
        return (this.versions.get(given.name) as Version[])[updatesOf(this.operator, given.name).indexOf(work)];
      });
    }
    const statement = this.statementOf(work);
    if (statement && "callee" in statement) return [statement];
    if (!statement || !("mode" in statement)) return this.needs(work.tensor.name);
    const reads = readsOf([...clauseTerms(statement.clauses), ...statement.indices, statement.value]);
    return [(this.versions.get(work.tensor.name) as Version[])[work.count - 1], ...this.sourcesOf(reads)];
  }

  private callee(call: Call): Map<string, Computed> {
    const known = this.callees.get(call);
    if (known) return known;
    const incoming = new Map<string, Values>();
    for (const [formal, { name, updated }] of call.tensors) {
      const isLatest = updated || inoutOf(call, name)?.name === formal;
      const values = (isLatest ? undefined : this.incoming.get(name)) ?? this.final.get(name);
      incoming.set(formal, values ?? this.constantInput(name));
    }
    const results = new Evaluation(this.bound.calls[this.operator.calls.indexOf(call)], incoming).run();
    this.callees.set(call, results);
    return results;
  }

  /** An optional input that was left out, as an argument of a call. */
  private constantInput(name: string): Values {
    const { dtype, fallback = 0 } = this.operator.tensors.find((tensor) => tensor.name === name) as TensorDeclaration;
    return readValues({
      ...tensorFrom(dtype, [], [fallback]),
      shape: [elementCount(this.bound.extents[name])],
      strides: [0],
    });
  }

  private compute(version: Version, steps: ReturnType<Program["compile"]>): void {
    const { name, dtype } = version.tensor;
    const { rounded, unrounded } = this.computed.get(name) as Computed;
    const statement = this.statementOf(version);
    const addsToBools = statement && "mode" in statement && statement.mode === "add" && dtype === "bool";
    try {
      if (!statement) copyValues(this.incoming.get(name) ?? rounded, unrounded);
      else if ("callee" in statement) {
        const formal = (version.count === 0 ? outputOf : inoutOf)(statement, name) as TensorDeclaration;
        copyValues((this.callee(statement).get(formal.name) as Computed).unrounded, unrounded);
      } else {
        if ("mode" in statement && statement.mode === "add")
          copyValues(rounded, unrounded, addsToBools ? Number : undefined);
        steps.get(statement)?.(unrounded);
        if (addsToBools) copyValues(unrounded, unrounded, converter("i64", "bool"));
      }
    } catch (error) {
      const isNamed = !(error instanceof RunError) || error.message.includes(`\`${name}\``);
      throw isNamed ? error : new RunError(`${error.message} This was needed for \`${name}\`.`);
    }
    copyValues(unrounded, rounded, converter(DTYPES[dtype].widened, dtype));
  }
}

/** Gives the outputs and the inouts by name. Inouts are updated in place, and are untouched if this throws. */
export function evaluate(
  target: Spec | Operator,
  args: CallArguments,
  options: EvaluateOptions = {},
): Record<string, Tensor> {
  const bound = bindCall(target, args);
  const lists = Object.entries(args.lists ?? {});
  const given = {
    ...givenTensors(args),
    ...Object.fromEntries(lists.map(([name, items]) => [name, joinItems(bound.shapes[name], items)])),
  };
  const incoming = new Map(Object.entries(given).map(([name, tensor]) => [name, readValues(tensor)]));
  const computed = new Evaluation(bound, incoming).run();
  const results = bound.operator.tensors.filter(isResult).map(({ name, role, dtype }) => {
    const { rounded, unrounded } = computed.get(name) as Computed;
    const tensor = role === "inout" ? given[name] : allocateTensor(dtype, bound.shapes[name]);
    return { name, tensor, rounded, unrounded };
  });
  const entries = results.map(({ name, tensor, rounded, unrounded }): [string, Tensor] => {
    writeValues(tensor, rounded, incoming.get(name));
    if (!options.unrounded || !(unrounded instanceof Float64Array)) return [name, tensor];
    return [
      name,
      { dtype: "f64", shape: tensor.shape, strides: rowMajorStrides(tensor.shape), offset: 0, data: unrounded },
    ];
  });
  for (const [name, items] of lists.filter(([list]) => results.some((result) => result.name === list))) {
    for (const [at, part] of partsOf(given[name], items).entries()) copyElements(part, items[at]);
  }
  return Object.fromEntries(entries.filter(([name]) => !lists.some(([list]) => list === name)));
}
