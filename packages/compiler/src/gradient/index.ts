/** The gradient of an operator, as other operators: they are printed as specs, checked, and compiled like any other. */

import {
  ArgumentError,
  type DType,
  EinkornError,
  parseSpec,
  type Spec,
  SpecError,
  type TypeBinding,
} from "@einkorn/spec";
import { type BackwardInput, type Drafts, differentiate } from "./differentiate.ts";
import { type Draft, printDraft } from "./draft.ts";
import { GradientRefusal } from "./program.ts";
import { unusedName } from "./terms.ts";

export * from "./sharding.ts";
export { skipUnwanted } from "./skip-unwanted.ts";
export type { BackwardInput };

/** A spec that was derived for each binding of another's types. Its `source` is that of the first. */
export interface DerivedSpec extends Spec {
  sourceFor(types?: TypeBinding): string;
}

export interface DerivedGradient extends Pick<Drafts, "inputs" | "differentiated" | "notes"> {
  readonly kind: "derived";
  /** The operator with what it saves as further outputs. Missing if it saves nothing. */
  readonly forward?: DerivedSpec;
  /**
   * Gives the gradients of `differentiated`. Its params are the operator's, then a bool for each output:
   * see `skipUnwanted`. Where there are several outputs, the gradient of each is optional.
   */
  readonly backward: DerivedSpec;
  /** The equations of both as one operator, from the arguments and the outputs' gradients to the outputs and the rest. */
  step(): DerivedSpec;
}

export type Gradient =
  | DerivedGradient
  /** `reason` ends a sentence such as "It has no gradient, since …". */
  | { readonly kind: "refused"; readonly reason: string }
  /** It takes no floats, or gives none. */
  | { readonly kind: "none" };

interface Bound {
  readonly types: TypeBinding;
  readonly draft: Draft;
}

/** A name for the type of each tensor and param: the type, or else a variable that follows it in every binding. */
function typeNames(bound: readonly Bound[]): { bindings: TypeBinding[]; names: Map<string, string> } {
  const bindings = bound.map(({ types }): Record<string, DType> => ({ ...types }));
  const declared = bound.map(({ draft }) => [...draft.tensors, ...draft.params]);
  const names = declared[0].map(({ name, dtype }, at): [string, string] => {
    const follows = (variable: string): boolean =>
      bindings.every((types, each) => types[variable] === declared[each][at].dtype);
    if (declared.every((each) => each[at].dtype === dtype)) return [name, dtype];
    const isTaken = (each: string): boolean => Object.hasOwn(bindings[0], each) || bound[0].draft.program.isTaken(each);
    const variable = Object.keys(bindings[0]).find(follows) ?? unusedName("Wide", isTaken);
    for (const [each, types] of bindings.entries()) types[variable] = declared[each][at].dtype;
    return [name, variable];
  });
  return { bindings, names: new Map(names) };
}

function specOf(bound: readonly Bound[]): DerivedSpec {
  const { bindings, names } = typeNames(bound);
  const specs = bound.map(({ draft }, at) =>
    parseSpec(printDraft(draft, bindings[at], (name) => names.get(name) as string)),
  );
  const choose = (given: TypeBinding = {}): Spec => {
    const at = bindings.findIndex((types) => Object.entries(given).every(([name, dtype]) => types[name] === dtype));
    if (at < 0)
      throw new ArgumentError(`${specs[0].name} is not derived for the types ${Object.values(given).join(", ")}.`);
    return specs[at];
  };
  const variables = Object.keys(bindings[0]).map((name) => [name, [...new Set(bindings.map((types) => types[name]))]]);
  return {
    ...specs[0],
    typeVariables: Object.fromEntries(variables),
    bindings: () => [...bindings],
    bind: (types) => choose(types).bind(),
    sourceFor: (types) => choose(types).source,
  };
}

/** All that a caller sees of the drafts, but for their types. */
function outline({ forward, backward, inputs, differentiated }: Drafts): string {
  const names = [forward, backward].map((draft) => draft?.tensors.map(({ name }) => name));
  return JSON.stringify([names, inputs, differentiated]);
}

function derive(spec: Spec): Gradient {
  const all = spec.bindings().flatMap((types) => {
    const drafts = differentiate(spec, spec.bind(types));
    return drafts ? { types, drafts } : [];
  });
  // Where a variable may be an integer or a float, the bindings that have the most gradients are served.
  const [best] = all.toSorted((a, b) => b.drafts.differentiated.length - a.drafts.differentiated.length);
  if (!best) return { kind: "none" };
  const served = all.filter(({ drafts }) => outline(drafts) === outline(best.drafts));
  const { inputs, differentiated, notes } = best.drafts;
  const side = (name: "forward" | "backward" | "step"): DerivedSpec =>
    specOf(served.map(({ types, drafts }) => ({ types, draft: drafts[name] as Draft })));
  const forward = best.drafts.forward && side("forward");
  return {
    kind: "derived",
    forward,
    backward: side("backward"),
    step: () => side("step"),
    inputs,
    differentiated,
    notes,
  };
}

/** What stops a gradient, whether derived or compiled, as its refusal. */
export function refusalOf(error: unknown): Gradient {
  const cause = error instanceof SpecError ? error.diagnostics[0].message : (error as Error).message;
  const isOwn = error instanceof GradientRefusal;
  return { kind: "refused", reason: isOwn ? cause : `its gradient could not be built: ${cause.replace(/\.$/, "")}` };
}

const gradients = new WeakMap<Spec, Gradient>();

/** Never throws: an operator whose gradient cannot be derived still builds. */
export function deriveGradient(spec: Spec): Gradient {
  try {
    if (!gradients.has(spec)) gradients.set(spec, derive(spec));
  } catch (error) {
    gradients.set(spec, refusalOf(error));
  }
  return gradients.get(spec) as Gradient;
}

/** The gradient, or an error that says why there is none. */
export function requireGradient(spec: Spec): DerivedGradient {
  const gradient = deriveGradient(spec);
  if (gradient.kind === "derived") return gradient;
  const reason = gradient.kind === "refused" ? gradient.reason : "it does not both take and give floats";
  throw new EinkornError(`${spec.name} has no gradient, since ${reason}.`);
}
