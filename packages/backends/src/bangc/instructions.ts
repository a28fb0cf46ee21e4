/** How BANG C spells the family's instructions. Names that start with `ek_` are in `runtime/ek_tiles.h`. */

import type { Instructions, VectorForm } from "../scratchpad/index.ts";

const plain = (callee: string): VectorForm => ({ callee });
const withSpare = (callee: string, spares = 1): VectorForm => ({ callee, spares });
/** The accurate forms of the vendor's library. */
const library = (name: string): VectorForm => ({ callee: `__cn_vector_${name}`, countFirst: true });

const LIBRARY_FUNCTIONS = "exp exp2 expm1 log log2 log1p sin cos tanh erf sqrt rsqrt ceil pow".split(" ");

const maps: Record<string, VectorForm> = {
  ...Object.fromEntries(LIBRARY_FUNCTIONS.map((name) => [`${name} f32`, library(`${name}_f32`)])),
  "div f32": library("div_f32_rn"),
  "round f32": library("rint_f32"),
  "floor f32": plain("__bang_floor"),
  "abs f32": plain("__bang_abs"),
  "max f32": plain("__bang_maximum"),
  "min f32": plain("__bang_minimum"),
  "sigmoid f32": withSpare("ek_sigmoid"),
  "quot i32": library("div_s32"),
  "rem i32": withSpare("ek_remainder"),
  "max i32": plain("__bang_maxequal"),
  "min i32": plain("__bang_minequal"),
  "not bool": plain("ek_is_zero"),
  "i32 to bool": plain("ek_is_not_zero"),
  "i32 to i32": plain("ek_move"),
  "bool to i32": plain("ek_move"),
  "i32 to f32": plain("ek_to_float"),
  "bool to f32": plain("ek_to_float"),
  "rounded f16": withSpare("ek_round_f16"),
  "rounded bf16": withSpare("ek_round_bf16"),
};
for (const lane of ["f32", "i32"]) {
  for (const op of ["add", "sub", "mul"])
    maps[`${op} ${lane}`] = { callee: `__bang_${op}`, withScalar: `__bang_${op}_scalar` };
  maps[`neg ${lane}`] = plain("ek_negate");
}
for (const lane of ["f32", "i32", "bool"]) {
  for (const op of ["lt", "le", "eq", "ne"]) maps[`${op} ${lane}`] = plain(`ek_${op}`);
  maps[`select ${lane}`] = withSpare("ek_select");
}
for (const lane of ["i32", "bool"]) {
  for (const op of ["and", "or"]) maps[`${op} ${lane}`] = plain(`ek_${op}`);
}

const lowBits = plain("ek_low_bits");

export const INSTRUCTIONS: Instructions = {
  maps,
  widens: {
    f16: plain("ek_widen_f16"),
    bf16: plain("ek_widen_bf16"),
    i8: withSpare("ek_widen_i8"),
    u8: withSpare("ek_widen_u8"),
    bool: withSpare("ek_widen_bool"),
  },
  narrows: {
    f16: plain("ek_narrow_f16"),
    bf16: withSpare("ek_narrow_bf16", 2),
    ...{ bool: lowBits, i8: lowBits, u8: lowBits, i16: lowBits, u16: lowBits, u32: lowBits },
  },
  adds: ["f32", "i32", "i64"],
  routine(name) {
    const [, op, way] = /^([a-z]+)(Fold|Scan)$/.exec(name) ?? [];
    if (op) return `ek_${way.toLowerCase()}<ek_${{ any: "max", all: "min" }[op] ?? op}>`;
    return name === "wait" ? "__sync" : name === "settle" ? "__sync_compute" : `ek_${name}`;
  },
};
