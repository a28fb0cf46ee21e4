/**
 * What tuning sets. A knob names one choice of the block policy, such as `product.rows`, and its step says how often
 * to double that choice, or to halve it. For stages it says how many to add.
 */

import type { Operator, Scalar, Spec } from "@einkorn/spec";

export const MOST_STEP = 3;
/** A code has a digit for each knob, and so many of them fit 63 bits. */
export const STEP_BASE = 2 * MOST_STEP + 1;
export const MOST_KNOBS = 22;

/** Steps by knob. One that is left out is 0, the untuned choice. */
export type Settings = Readonly<Record<string, number>>;

export interface TunedCase {
  readonly bucket: readonly number[];
  readonly settings: Settings;
}

export interface Tuning {
  readonly cases: readonly TunedCase[];
  /** Whether the operator's last param is that of `withTuningParam`. */
  readonly open?: boolean;
}

/** The value of the tuning param that gives these settings. */
export function codeOf(knobs: readonly string[], settings: Settings): bigint {
  const digits = knobs.map((knob) => BigInt(((settings[knob] ?? 0) + STEP_BASE) % STEP_BASE));
  return digits.reduceRight((code, digit) => code * BigInt(STEP_BASE) + digit, 0n);
}

/** The bool params that tell buckets apart: those whose value a caller knows without the plan. */
export function flagsOf({ params }: Operator): Operator["params"] {
  return params.filter(({ dtype, fallback }) => dtype === "bool" && (!fallback || fallback.kind === "literal"));
}

/** The calls that share a record: the axis of each size, rounded up to a power of two, then each flag as 0 or 1. */
export function bucketOf(
  operator: Operator,
  sizes: Readonly<Record<string, number>>,
  params: Readonly<Record<string, Scalar>>,
): number[] {
  const extents = operator.sizes.map(({ name, scale, offset }) => sizes[name] * Number(scale) + Number(offset));
  return [
    ...extents.map((extent) => 2 ** Math.ceil(Math.log2(Math.max(extent, 1)))),
    ...flagsOf(operator).map(({ name }) => Number(params[name])),
  ];
}

/** The spec with one more param, a code that sets every knob for one call. By default the records set them. */
export function withTuningParam(spec: Spec): Spec {
  let name = "tuning";
  while (new RegExp(`\\b${name}\\b`).test(spec.source)) name += "_code";
  const param = { name, dtype: "i64", fallback: { kind: "literal", type: "i64", value: -1n } } as const;
  const operators = new Map<Operator, Operator>();
  return {
    ...spec,
    params: [...spec.params, { name, type: "i64", optional: true, text: "i64 = -1", place: spec.tensors[0].place }],
    bind(types) {
      const plain = spec.bind(types);
      const operator = operators.get(plain) ?? { ...plain, params: [...plain.params, param] };
      operators.set(plain, operator);
      return operator;
    },
  };
}
