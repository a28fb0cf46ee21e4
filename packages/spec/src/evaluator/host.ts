/** Evaluates the terms that read no data: sizes, defaults, `requires` and the arguments of samplers. */

import { ArgumentError, RunError } from "../errors.ts";
import type { Operator, Scalar, Term } from "../operator.ts";
import type { TermOf } from "../terms.ts";
import { Recursion } from "./recursion.ts";
import { Script } from "./script.ts";
import { fromScalar, toScalar, type Value } from "./values.ts";

type Named = TermOf<"size" | "param" | "read" | "index">;
type Lookup = (term: Named) => Value;

export interface HostInputs {
  readonly sizes: Readonly<Record<string, number>>;
  /** A param that is left out takes its default. */
  readonly params?: Readonly<Record<string, Scalar>>;
  readonly indices?: Readonly<Record<string, number>>;
}

const compiled = new WeakMap<Term, (lookup: Lookup) => Value>();

function compileTerm(term: Term): (lookup: Lookup) => Value {
  const script = new Script();
  const named = (leaf: Named): string => `given(${script.constant(leaf)})`;
  return script.compile(
    script.term(term, { indices: new Map(), used: new Set(), owner: "", named, singlePrecision: true }),
  );
}

/** Defaults and scalar definitions are computed when they are first needed, so `requires` can guard them. */
export class Host {
  private readonly known = new Map<string, Value>();
  private readonly recursion = new Recursion();

  constructor(
    private readonly operator: Operator,
    private readonly inputs: HostInputs,
  ) {}

  /** `what` names the term in a message. */
  evaluate(term: Term, what: string): Scalar {
    try {
      return toScalar(term.type, this.value(term));
    } catch (error) {
      if (!(error instanceof RunError)) throw error;
      const sizes = Object.entries(this.inputs.sizes).map(([name, size]) => `${name} = ${size}`);
      const fault = error.message.includes("zero") ? "divides by zero" : "reads a rank that is out of range";
      throw new ArgumentError(`${what} ${fault}${sizes.length > 0 ? `, with ${sizes.join(", ")}` : ""}.`);
    }
  }

  private value(term: Term): Value {
    if (term.kind === "literal") return fromScalar(term.value);
    if (term.kind === "size" || term.kind === "param") return this.lookup(term);
    const run = compiled.get(term) ?? compileTerm(term);
    compiled.set(term, run);
    return run(this.lookup);
  }

  private readonly lookup: Lookup = ({ kind, name, type }) => {
    const { sizes, params, indices } = this.inputs;
    const table = { size: sizes, param: params, index: indices, read: undefined }[kind];
    if (table && Object.hasOwn(table, name)) {
      const given = table[name];
      return type === "i64" ? fromScalar(BigInt(given)) : type === "bool" ? Boolean(given) : Number(given);
    }
    const { definitions, params: declared } = this.operator;
    const term =
      kind === "read" ? definitions.get(name)?.value : declared.find((param) => param.name === name)?.fallback;
    if (!term) throw new ArgumentError(`The ${kind} \`${name}\` has no value. Give it one.`);
    return this.known.get(name) ?? this.recursion.run(() => this.known.set(name, this.value(term)).get(name) as Value);
  };
}

/** The value of a term of `operator` that reads no data, such as an argument of a sampler. */
export function evaluateScalar(operator: Operator, term: Term, inputs: HostInputs): Scalar {
  return new Host(operator, inputs).evaluate(term, `An expression of \`${operator.name}\``);
}
