/** How Triton spells types and operations. `ek` is the package's module of device functions. */

import type { NumberType } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { call, operand } from "../python/expression.ts";
import type { Functions, Spelling } from "../tile-machine/dialect.ts";

const NUMBER_TYPES: Readonly<Record<NumberType, string>> = {
  bool: "tl.int1",
  index: "INDEX",
  i64: "tl.int64",
  f32: "tl.float32",
  f64: "tl.float64",
};

/** Bools are held as bytes, and `u64` as the `i64` that it reads as. */
const ELEMENT_TYPES: Readonly<Record<DType, string>> = {
  bool: "tl.uint8",
  i8: "tl.int8",
  i16: "tl.int16",
  i32: "tl.int32",
  i64: "tl.int64",
  u8: "tl.uint8",
  u16: "tl.uint16",
  u32: "tl.uint32",
  u64: "tl.int64",
  f8e4m3: "tl.float8e4nv",
  f8e5m2: "tl.float8e5",
  f16: "tl.float16",
  bf16: "tl.bfloat16",
  f32: "tl.float32",
  f64: "tl.float64",
};

const FLOAT_FUNCTIONS: Functions = {
  abs: "tl.abs",
  ceil: "tl.ceil",
  cos: "tl.cos",
  erf: "tl.erf",
  erfc: "ek.erfc",
  exp: "ek.exp",
  exp2: "tl.exp2",
  expm1: "ek.expm1",
  floor: "tl.floor",
  fmod: "ek.fmod",
  lgamma: "ek.lgamma",
  log: "tl.log",
  log1p: "ek.log1p",
  log2: "tl.log2",
  max: "ek.maximum",
  min: "ek.minimum",
  pow: "ek.power",
  round: "ek.rint",
  rsqrt: "tl.rsqrt",
  sigmoid: "ek.sigmoid",
  sin: "tl.sin",
  sqrt: "tl.sqrt",
  tanh: "ek.tanh",
  uniform: "ek.uniform",
};

/** On `f32`, Triton's plain division and square root are approximate. These round correctly. */
const EXACT_F32_FUNCTIONS: Functions = { div: "tl.div_rn", sqrt: "tl.sqrt_rn" };

const FAST_F32_FUNCTIONS: Functions = {
  exp: "ek.fast_exp",
  exp2: "ek.fast_exp2",
  sigmoid: "ek.fast_sigmoid",
  tanh: "ek.fast_tanh",
};

const INTEGER_FUNCTIONS: Functions = { abs: "tl.abs", max: "tl.maximum", min: "tl.minimum" };

/** Triton's integer division truncates. */
const INTEGER_SIGNS: Functions = { quot: "//", rem: "%" };

const COMBINERS: Spelling["combiners"] = {
  sum: { reduce: "tl.sum", sign: "+" },
  prod: { reduce: "ek.product", pair: "ek.multiply", sign: "*" },
  max: { reduce: "ek.largest", pair: "ek.maximum" },
  min: { reduce: "ek.smallest", pair: "ek.minimum" },
  any: { reduce: "ek.some", pair: "ek.maximum", sign: "|" },
  all: { reduce: "ek.every", pair: "ek.minimum", sign: "&" },
};

export const EVICTION_POLICIES = { soon: "evict_last", never: "evict_first" } as const;

export const ATOMICS = { sum: "ek.atomic_add", max: "ek.atomic_max", min: "ek.atomic_min" } as const;

/** Names that a kernel's text uses, and the options of a launch, which share a namespace with its parameters. */
const KERNEL_RESERVED = ["tl", "ek", "triton", "float", "range", "INDEX", "CHAINED", "STAGES", "interpreter_semantic"];

export const SPELLING: Spelling = {
  library: "tl",
  transpose: "tl.trans",
  decodes: true,
  detach: "ek.detach",
  constant: "tl.constexpr",
  boxConstant: "transposed",
  reserved: KERNEL_RESERVED,
  numberTypes: NUMBER_TYPES,
  elementTypes: ELEMENT_TYPES,
  narrowing: { f8e5m2: "ek.to_f8e5m2" },
  floatFunctions: FLOAT_FUNCTIONS,
  exactF32Functions: EXACT_F32_FUNCTIONS,
  fastF32Functions: FAST_F32_FUNCTIONS,
  integerFunctions: INTEGER_FUNCTIONS,
  integerSigns: INTEGER_SIGNS,
  combiners: COMBINERS,
  convert: (value, type) => call(`${operand(value)}.to`, type),
  bitcast: (value, type) => call(`${operand(value)}.to`, type, "bitcast=True"),
  elementTypeOf: (buffer) => `${buffer}.dtype.element_ty`,
  offsets: (block) => call("tl.arange", "0", block),
};
