/** A system of devices in DLTI's terms: what a target file holds, whether it is YAML or MLIR. */

import type { Span } from "@einkorn/layout";

export type Attribute = { readonly at: Span } & (
  | { readonly kind: "integer"; readonly value: bigint; readonly type: string }
  | { readonly kind: "float"; readonly value: number; readonly type: string }
  | { readonly kind: "bool"; readonly value: boolean }
  | { readonly kind: "string"; readonly value: string }
  /** A type, or an attribute that means nothing here, as MLIR writes it. */
  | { readonly kind: "mlir"; readonly value: string }
  | { readonly kind: "list"; readonly items: readonly Attribute[] }
  | { readonly kind: "map"; readonly entries: readonly Entry[] }
);

export interface Entry {
  readonly key: string;
  readonly isType: boolean;
  readonly at: Span;
  readonly value: Attribute;
}

/** Its keys are those at the top of a YAML target file. */
export type System = Attribute & { readonly kind: "map" };

export const FORMAT_VERSION = 1;
export const DATA_LAYOUT = "data_layout";
export const NOWHERE: Span = { start: 0, end: 1 };

export const INTEGER_TYPE = /^(index|[su]?i[1-9]\d{0,3})$/;
export const FLOAT_TYPE = /^(bf16|f16|f32|f64|f80|f128)$/;

export const entriesOf = (map: Attribute | undefined): readonly Entry[] => (map?.kind === "map" ? map.entries : []);

export function lookUp(map: Attribute | undefined, key: string): Attribute | undefined {
  return entriesOf(map).find((entry) => entry.key === key)?.value;
}

export const entry = (key: string, value: Attribute): Entry => ({ key, isType: false, at: value.at, value });
export const mapOf = (entries: readonly Entry[], at = NOWHERE): System => ({ kind: "map", entries, at });
export const text = (value: string): Attribute => ({ kind: "string", value, at: NOWHERE });
export const integer = (value: number): Attribute => ({
  kind: "integer",
  value: BigInt(value),
  type: "i64",
  at: NOWHERE,
});

/** `base`, with `changes` in place of its entries of the same keys, and the rest of them after. */
export function overlay(base: readonly Entry[], changes: readonly Entry[]): Entry[] {
  const same = (a: Entry, b: Entry): boolean => a.key === b.key && a.isType === b.isType;
  const kept = base.map((old) => changes.find((change) => same(change, old)) ?? old);
  return [...kept, ...changes.filter((change) => !kept.includes(change))];
}

/** The attribute as JSON, with no types: what the schema checks, and the passes read. */
export function plain(attribute: Attribute): unknown {
  switch (attribute.kind) {
    case "map":
      return Object.fromEntries(attribute.entries.map(({ key, value }) => [key, plain(value)]));
    case "list":
      return attribute.items.map(plain);
    case "integer":
      return Number(attribute.value);
    default:
      return attribute.value;
  }
}
