/** The types that tensors are stored in, and the wider ones that arithmetic uses. */

export type ValueType = "bool" | "i64" | "f32" | "f64";

export interface DTypeInfo {
  readonly kind: "bool" | "signed" | "unsigned" | "float";
  readonly bytes: 1 | 2 | 4 | 8;
  /** What an element becomes when it is read. */
  readonly widened: ValueType;
}

export const DTYPES = {
  bool: { kind: "bool", bytes: 1, widened: "bool" },
  i8: { kind: "signed", bytes: 1, widened: "i64" },
  i16: { kind: "signed", bytes: 2, widened: "i64" },
  i32: { kind: "signed", bytes: 4, widened: "i64" },
  i64: { kind: "signed", bytes: 8, widened: "i64" },
  u8: { kind: "unsigned", bytes: 1, widened: "i64" },
  u16: { kind: "unsigned", bytes: 2, widened: "i64" },
  u32: { kind: "unsigned", bytes: 4, widened: "i64" },
  u64: { kind: "unsigned", bytes: 8, widened: "i64" },
  f8e4m3: { kind: "float", bytes: 1, widened: "f32" },
  f8e5m2: { kind: "float", bytes: 1, widened: "f32" },
  f16: { kind: "float", bytes: 2, widened: "f32" },
  bf16: { kind: "float", bytes: 2, widened: "f32" },
  f32: { kind: "float", bytes: 4, widened: "f32" },
  f64: { kind: "float", bytes: 8, widened: "f64" },
} as const satisfies Record<string, DTypeInfo>;

export type DType = keyof typeof DTYPES;

export function isDType(name: string): name is DType {
  return Object.hasOwn(DTYPES, name);
}
