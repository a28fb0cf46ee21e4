/**
 * Weft's dialect of Triton. It has no assertion, barrier, 8-bit float or device library, and of the functions of
 * floats only `abs`, `exp`, `exp2`, `log`, `sqrt` and `rsqrt`.
 */

import { call } from "../python/expression.ts";
import type { Dialect, Spelling } from "../tile-machine/dialect.ts";
import type { Language } from "../tile-machine/module.ts";
import { tile } from "../tile-machine/tiles.ts";
import { TRITON } from "../triton/dialect.ts";
import { SPELLING } from "../triton/spelling.ts";

const { programNumber, hasPointers, load, store, dot, scan } = TRITON.dialect;

const { library, transpose, constant, boxConstant, numberTypes, integerFunctions, integerSigns, combiners } = SPELLING;
const { convert, bitcast, elementTypeOf, offsets } = SPELLING;

const BUILT = ["ceil", "cos", "erf", "floor", "log2", "sin"];

const spelling: Spelling = {
  ...{ library, transpose, constant, boxConstant, numberTypes, integerFunctions, integerSigns, combiners },
  ...{ convert, bitcast, elementTypeOf, offsets },
  reserved: [...SPELLING.reserved, "FAULT", "num_cpu_threads"],
  elementTypes: { ...SPELLING.elementTypes, f8e4m3: "tl.uint8", f8e5m2: "tl.uint8" },
  narrowing: { f8e4m3: "ek.to_f8e4m3", f8e5m2: "ek.to_f8e5m2" },
  widening: { f8e4m3: "ek.from_f8e4m3", f8e5m2: "ek.from_f8e5m2" },
  floatFunctions: {
    ...SPELLING.floatFunctions,
    ...Object.fromEntries(BUILT.map((name) => [name, `ek.${name}`])),
    exp: "tl.exp",
  },
  exactF32Functions: {},
  fastF32Functions: {},
};

const dialect: Dialect = {
  spelling,
  opening: [],
  programNumber,
  // A program's accesses keep their order.
  barrier: [],
  hasPointers,
  load,
  store,
  scan,
  assertion: (holds, _message, number) => ["ek.require", holds, "FAULT", String(number + 1)],
  range: (_, bounds) => call("tl.range", ...bounds),
  compilesLastStride: true,

  // A launch passes every float in 32 bits, and every integer in 64.
  receive: (numbers) => ({
    parameters: ["FAULT"],
    lines: numbers.flatMap(({ name, type }) =>
      type === "f64" ? `${name} = ${name}.to(tl.float64, bitcast=True)` : [],
    ),
  }),

  dot(statement, left, right, before, values) {
    const widen = spelling.widening?.[statement.operands];
    if (!widen) return dot(statement, left, right, before, values);
    const [wideLeft, wideRight] = [left, right].map((operand) => tile(call(widen, operand), operand.axes));
    return dot({ ...statement, operands: "f32" }, wideLeft, wideRight, before, values);
  },
};

export const WEFT: Language = {
  title: "Weft",
  imports: ["import triton.language as tl", "", "from ._compiler import triton"],
  decorator: 'triton.jit(model="weft")',
  dialect,
};
