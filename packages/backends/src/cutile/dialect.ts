/** How cuTile spells types, operations and statements. */

import { DTYPES } from "@einkorn/spec";
import { atom, call, wrapped } from "../python/expression.ts";
import type { Dialect, Spelling } from "../tile-machine/dialect.ts";
import type { Language } from "../tile-machine/module.ts";

const spelling: Spelling = {
  library: "ct",
  transpose: "ct.transpose",
  scalar: "ek.scalar",
  wideLiteral: (text) => call("ek.exactly", `"${text}"`, "ct.float64"),
  decodes: true,
  constant: "ct.Constant",
  boxConstant: "walk",
  reserved: ["ct", "ek", "float", "range", "numbers", "INDEX", "CHAINED", "MULTIPLES"],
  numberTypes: { bool: "ct.bool_", index: "INDEX", i64: "ct.int64", f32: "ct.float32", f64: "ct.float64" },
  elementTypes: {
    bool: "ct.uint8",
    i8: "ct.int8",
    i16: "ct.int16",
    i32: "ct.int32",
    i64: "ct.int64",
    u8: "ct.uint8",
    u16: "ct.uint16",
    u32: "ct.uint32",
    u64: "ct.int64",
    f8e4m3: "ct.float8_e4m3fn",
    f8e5m2: "ct.float8_e5m2",
    f16: "ct.float16",
    bf16: "ct.bfloat16",
    f32: "ct.float32",
    f64: "ct.float64",
  },
  narrowing: { f8e5m2: "ek.to_f8e5m2" },
  floatFunctions: {
    abs: "ct.abs",
    ceil: "ct.ceil",
    cos: "ct.cos",
    erf: "ek.erf",
    erfc: "ek.erfc",
    exp: "ct.exp",
    exp2: "ct.exp2",
    expm1: "ek.expm1",
    floor: "ct.floor",
    fmod: "ek.fmod",
    lgamma: "ek.lgamma",
    log: "ct.log",
    log1p: "ek.log1p",
    log2: "ct.log2",
    max: "ek.maximum",
    min: "ek.minimum",
    pow: "ct.pow",
    round: "ek.rint",
    rsqrt: "ct.rsqrt",
    sigmoid: "ek.sigmoid",
    sin: "ct.sin",
    sqrt: "ct.sqrt",
    tanh: "ct.tanh",
    uniform: "ek.uniform",
  },
  exactF32Functions: { div: "ct.truediv", sqrt: "ct.sqrt" },
  fastF32Functions: {
    div: "ek.fast_divide",
    exp: "ek.fast_exp",
    exp2: "ek.fast_exp2",
    sigmoid: "ek.fast_sigmoid",
    sqrt: "ek.fast_sqrt",
    tanh: "ek.fast_tanh",
  },
  integerFunctions: { abs: "ct.abs", max: "ct.maximum", min: "ct.minimum" },
  // These round down, which every use of `quot` and `rem` allows.
  integerSigns: { quot: "//", rem: "%" },
  combiners: {
    sum: { reduce: "ct.sum", sign: "+" },
    prod: { reduce: "ct.prod", sign: "*" },
    max: { reduce: "ek.largest", pair: "ek.maximum" },
    min: { reduce: "ek.smallest", pair: "ek.minimum" },
    any: { reduce: "ek.some", sign: "|" },
    all: { reduce: "ek.every", sign: "&" },
  },
  convert: (value, type) => call("ct.astype", value, type),
  bitcast: (value, type) => call("ct.bitcast", value, type),
  elementTypeOf: (buffer) => `${buffer}.dtype`,
  offsets: (block) => call("ct.arange", block, "dtype=ct.int32"),
};

const SCANS = {
  sum: "ek.running_sum",
  prod: "ek.running_product",
  max: "ek.running_max",
  min: "ek.running_min",
  any: "ek.running_max",
  all: "ek.running_min",
};

const STORES = { set: "ek.store", sum: "ek.atomic_add", max: "ek.atomic_max", min: "ek.atomic_min" };

/** A signature cannot say what a number is a multiple of, so the kernel does. */
function declareMultiples(numbers: readonly string[]): string[] {
  if (numbers.length === 0) return [];
  const names = numbers.length === 1 ? [`(${numbers[0]},)`] : wrapped("(", numbers, ")");
  const assigned = names.with(-1, `${names.at(-1)} = ek.known_multiples(numbers, MULTIPLES)`);
  return [`numbers = ${names[0]}`, ...names.slice(1), ...assigned];
}

const dialect: Dialect = {
  spelling,
  opening: ["ek.follow_previous_kernel(CHAINED)"],
  programNumber: atom("ct.bid(0)"),
  // cuTile orders a program's accesses to one array by itself.
  barrier: [],
  assertion: (holds, message) => ["ct.assert_", holds, message],
  receive: (numbers) => ({
    parameters: ["MULTIPLES: ct.Constant"],
    lines: declareMultiples(numbers.map(({ name }) => name)),
  }),
  hasPointers: false,
  load: (_, { buffer, places, mask }) => ["ek.load", buffer, places, ...mask],
  store: ({ op }, { buffer, places, mask }, element) => [STORES[op], buffer, places, element.text, ...mask],
  dot({ target, operands }, left, right, before, values) {
    const start = before ?? call("ct.zeros", values.shape(target.axes), spelling.numberTypes[target.type]);
    return call(DTYPES[operands].kind === "float" ? "ct.mma" : "ek.dot", left, right, start);
  },
  scan: (op, terms, axis, reverse) => call(SCANS[op], terms, axis, reverse),
  range: (_, bounds) => call("range", ...bounds),
};

export const CUTILE: Language = {
  title: "cuTile",
  imports: ["import cuda.tile as ct"],
  decorator: "ct.kernel",
  dialect,
};
