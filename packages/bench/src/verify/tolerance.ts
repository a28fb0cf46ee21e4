/** How far a right result may lie from the reference. */

import { DTYPES, type DType, isNarrowFloat, type Operator, type Spec, type Term } from "@einkorn/spec";
import { allTerms, declarationOf, isFloat, statementTerms } from "../inputs/terms.ts";

/** An element passes when `|got - want| <= relative * |want| + ofRow * (the root mean square of its row)`. */
export interface Tolerance {
  readonly relative: number;
  readonly ofRow: number;
}

/** One unit in the last place of the narrow types. The wide ones leave room for a long sum in any order. */
const ROUNDING: Partial<Record<DType, number>> = {
  f8e5m2: 2 ** -2,
  f8e4m3: 2 ** -3,
  bf16: 2 ** -7,
  f16: 2 ** -10,
  f32: 2 ** -15,
  f64: 2 ** -40,
};

/** PyTorch rounds to the tensors' type after every step, where the equations round once. */
export const TORCH_SLACK = 4;

const NEVER_ROUNDS = new Set(["neg", "abs", "min", "max", "floor", "ceil", "round"]);

/** What the value of a tensor passes through on its way from the arguments. */
interface Lineage {
  /** The types that its arithmetic and its intermediate values round to. */
  readonly roundings: Set<DType>;
  /** The types of the tensors that it reads. */
  readonly sources: Set<DType>;
  hasProductSum: boolean;
}

function noteTerm(term: Term, lineage: Lineage): void {
  if (term.kind === "convert" && isFloat(term.to) && isNarrowFloat(term.to)) lineage.sources.add(term.to);
  if (term.type !== "f32" && term.type !== "f64") return;
  if (term.kind === "apply" && !NEVER_ROUNDS.has(term.op)) lineage.roundings.add(term.type);
  if (term.kind === "convert" && isNarrowFloat(term.to) && term.operand.kind !== "read") lineage.roundings.add(term.to);
  if (term.kind === "reduce" && (term.op === "sum" || term.op === "prod")) {
    lineage.roundings.add(term.type);
    lineage.hasProductSum ||= allTerms(term.body).some((part) => part.kind === "apply" && part.op === "mul");
  }
}

function trace(operator: Operator, name: string, lineage: Lineage, seen = new Set<string>()): Lineage {
  if (seen.has(name)) return lineage;
  const isResult = seen.size === 0;
  seen.add(name);
  const declared = declarationOf(operator, name);
  if (declared && declared.role !== "output" && declared.role !== "local") lineage.sources.add(declared.dtype);
  else if (declared && !isResult && isFloat(declared.dtype)) lineage.roundings.add(declared.dtype);
  const adds = operator.writes.some(({ target, mode }) => target === name && mode === "add");
  if (declared && adds && isFloat(declared.dtype)) lineage.roundings.add(DTYPES[declared.dtype].widened);
  for (const term of statementTerms(operator, name).flatMap(allTerms)) {
    noteTerm(term, lineage);
    if (term.kind === "read") trace(operator, term.name, lineage, seen);
  }
  for (const { callee, tensors, results } of operator.calls) {
    const outputs = callee.tensors.filter(({ role }) => role === "output");
    const updated = callee.tensors.find((each) => each.role === "inout" && tensors.get(each.name)?.name === name);
    const produced = outputs[results.indexOf(name)] ?? updated;
    if (!produced) continue;
    trace(callee, produced.name, lineage);
    for (const given of tensors.values()) trace(operator, given.name, lineage, seen);
  }
  return lineage;
}

function lineageOf(operator: Operator, name: string): Lineage {
  return trace(operator, name, { roundings: new Set(), sources: new Set(), hasProductSum: false });
}

/** Whether no rounding can come between the arguments and this result, so that it has one right value. */
export function isExact(operator: Operator, name: string): boolean {
  return lineageOf(operator, name).roundings.size === 0;
}

function rounding(dtype: DType): number {
  return ROUNDING[dtype] ?? 0;
}

/** The tolerance of an output or inout: the spec's own, or one that follows from the types on its way. */
export function toleranceFor(spec: Spec, operator: Operator, name: string, slack = 1): Tolerance {
  const stated = Object.hasOwn(spec.tolerance, name) ? spec.tolerance[name] : undefined;
  if (stated !== undefined) return { relative: stated * slack, ofRow: stated * slack };
  const dtype = declarationOf(operator, name)?.dtype ?? "f32";
  const { roundings, sources, hasProductSum } = lineageOf(operator, name);
  if (roundings.size === 0 || !isFloat(dtype)) return { relative: 0, ofRow: 0 };
  // An 8-bit float on the way is one step off only rarely, which the check for unstable elements covers.
  const onTheWay = [...roundings].map((each) => rounding(DTYPES[each].bytes === 1 ? "f32" : each));
  // A matrix unit rounds both operands of each product to 16 bits.
  const operands = hasProductSum ? [...sources].filter(isNarrowFloat) : [];
  const inProducts = operands.map((each) => 2 * rounding(each === "f16" ? each : "bf16"));
  const noise = Math.max(...onTheWay, ...inProducts);
  // The steps of an 8-bit float are too coarse to allow for a whole row, or more than once.
  if (DTYPES[dtype].bytes === 1) return { relative: rounding(dtype), ofRow: Math.max(noise, rounding("bf16")) * slack };
  const allowed = Math.max(noise, rounding(dtype)) * slack;
  return { relative: allowed, ofRow: allowed };
}
