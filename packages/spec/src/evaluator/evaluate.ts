/** The reference evaluator: the statements as written, in double precision, rounded only where the spec rounds. */

import { bindCall, type CallArguments, givenTensors } from "../call/bind-call.ts";
import type { BoundCall } from "../call/shapes.ts";
import { DTYPES } from "../dtype.ts";
import { RunError } from "../errors.ts";
import { components } from "../graph.ts";
import type { Call, Operator, TensorDeclaration, Term } from "../operator.ts";
import type { Spec } from "../spec.ts";
import { allocateTensor, elementCount, rowMajorStrides, type Tensor, tensorFrom } from "../tensor.ts";
import { clauseTerms, forEachTerm } from "../terms.ts";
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

/** The call that gives each tensor its value, with the callee's name for that tensor. */
function callResults(operator: Operator): Map<string, { call: Call; formal: string }> {
  const results = new Map<string, { call: Call; formal: string }>();
  for (const call of operator.calls) {
    const outputs = call.callee.tensors.filter(({ role }) => role === "output");
    for (const { name: formal, role } of call.callee.tensors.filter(isResult)) {
      const name =
        role === "inout"
          ? call.tensors.get(formal)?.name
          : call.results[outputs.findIndex((output) => output.name === formal)];
      results.set(name as string, { call, formal });
    }
  }
  return results;
}

class Evaluation {
  private readonly operator: Operator;
  private readonly fromCalls: ReturnType<typeof callResults>;
  private readonly callees = new Map<Call, Map<string, Computed>>();
  private readonly final = new Map<string, Values>();

  constructor(
    private readonly bound: BoundCall,
    private readonly incoming: ReadonlyMap<string, Values>,
  ) {
    this.operator = bound.operator;
    this.fromCalls = callResults(bound.operator);
  }

  /** Computes the results, and all that they need. */
  run(): Map<string, Computed> {
    const { tensors, definitions, writes } = this.operator;
    const roots = tensors.filter(isResult).map(({ name }) => name);
    const order = components(roots, (name) => this.needs(name)).flatMap(({ nodes }) => nodes);
    const declared = new Map(tensors.filter(({ role }) => role !== "input").map((tensor) => [tensor.name, tensor]));
    const computed = order.flatMap((name) => declared.get(name) ?? []);
    for (const { name, dtype } of computed) this.final.set(name, zeros(dtype, elementCount(this.bound.extents[name])));

    const program = new Program(this.bound, { incoming: this.incoming, final: this.final });
    for (const definition of order.flatMap((name) => definitions.get(name) ?? [])) program.addDefinition(definition);
    for (const write of writes.filter(({ target }) => this.final.has(target))) program.addWrite(write);
    const steps = program.compile();
    return new Map(computed.map((tensor) => [tensor.name, this.compute(tensor, steps)]));
  }

  /** The names whose final values go into that of `name`. */
  private needs(name: string): string[] {
    const { definitions, writes } = this.operator;
    const reads = [...(this.fromCalls.get(name)?.call.tensors.values() ?? [])];
    const terms: (Term | undefined)[] = writes
      .filter(({ target }) => target === name)
      .flatMap(({ clauses, indices, value }) => [...clauseTerms(clauses), ...indices, value]);
    for (const term of [definitions.get(name)?.value, ...terms]) {
      if (term) forEachTerm(term, (part) => part.kind === "read" && reads.push(part));
    }
    return reads.filter((read) => read.updated || !this.incoming.has(read.name)).map((read) => read.name);
  }

  private callee(call: Call): Map<string, Computed> {
    const known = this.callees.get(call);
    if (known) return known;
    const incoming = new Map<string, Values>();
    for (const [formal, { name, updated }] of call.tensors) {
      const values = (updated ? undefined : this.incoming.get(name)) ?? this.final.get(name);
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

  private compute({ name, dtype }: TensorDeclaration, steps: ReturnType<Program["compile"]>): Computed {
    const rounded = this.final.get(name) as Values;
    const unrounded = zeros(dtype, rounded.length);
    const round = converter(DTYPES[dtype].widened, dtype);
    try {
      const definition = this.operator.definitions.get(name);
      const source = this.fromCalls.get(name);
      const start = source ? this.callee(source.call).get(source.formal)?.unrounded : this.incoming.get(name);
      if (definition) steps.get(definition)?.(unrounded);
      else if (start) copyValues(start, unrounded);
      for (const write of this.operator.writes.filter(({ target }) => target === name)) {
        if (write.mode === "add") copyValues(unrounded, unrounded, round);
        steps.get(write)?.(unrounded);
      }
    } catch (error) {
      const isNamed = !(error instanceof RunError) || error.message.includes(`\`${name}\``);
      throw isNamed ? error : new RunError(`${error.message} This was needed for \`${name}\`.`);
    }
    copyValues(unrounded, rounded, round);
    return { rounded, unrounded };
  }
}

/** Gives the outputs and the inouts by name. Inouts are updated in place, and are untouched if this throws. */
export function evaluate(
  target: Spec | Operator,
  args: CallArguments,
  options: EvaluateOptions = {},
): Record<string, Tensor> {
  const bound = bindCall(target, args);
  const given = givenTensors(args);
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
  return Object.fromEntries(entries);
}
