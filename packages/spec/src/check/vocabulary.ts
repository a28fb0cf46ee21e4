/** The built-in names, and what to say about names from other libraries. */

import type { FloatFunction, Reducer } from "../operator.ts";

export const FLOAT_FUNCTIONS: readonly FloatFunction[] = [
  "exp",
  "exp2",
  "expm1",
  "log",
  "log2",
  "log1p",
  "sqrt",
  "rsqrt",
  "sin",
  "cos",
  "tanh",
  "sigmoid",
  "erf",
  "erfc",
  "lgamma",
  "floor",
  "ceil",
  "round",
];

export const REDUCERS: readonly Reducer[] = ["sum", "prod", "max", "min", "any", "all", "argmax", "argmin"];

export const FUNCTION_NAMES: readonly string[] = [
  ...FLOAT_FUNCTIONS,
  ...REDUCERS,
  ...["abs", "isnan", "bitcast", "uniform", "argsort", "new", "range"],
];

export const CONSTANTS: ReadonlyMap<string, number> = new Map([
  ["inf", Infinity],
  ["pi", Math.PI],
]);

export function isFunctionName(name: string): boolean {
  return FUNCTION_NAMES.includes(name);
}

const RESPELLINGS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    float: "f32",
    half: "f16",
    double: "f64",
    bfloat16: "bf16",
    int: "i64",
    long: "i64",
    boolean: "bool",
    float8_e4m3fn: "f8e4m3",
    float8_e5m2: "f8e5m2",
    where: "a if condition else b",
    pow: "a ** b",
    square: "a ** 2",
    maximum: "max(a, b)",
    minimum: "min(a, b)",
    relu: "max(a, 0)",
    clamp: "min(max(a, low), high)",
    clip: "min(max(a, low), high)",
    silu: "a * sigmoid(a)",
    mean: "sum(x[n] for n in range(N)) / N",
    tan: "sin(a) / cos(a)",
    ln: "log",
    log10: "log(a) / log(10)",
    softplus: "max(a, 0) + log1p(exp(-abs(a)))",
    sign: "(a > 0) - (a < 0)",
    amax: "max(x[n] for n in range(N))",
    amin: "min(x[n] for n in range(N))",
    fabs: "abs",
    isinf: "abs(a) == inf",
  }),
);

/** ` Write … here.` for a name that NumPy, PyTorch or C has for something that the language spells otherwise. */
export function respelling(name: string): string | undefined {
  const sized = /^(f)(?:loat|p)(16|32|64)$|^(i|u)i?nt(8|16|32|64)$/.exec(name);
  const spelling = sized ? sized.slice(1).join("") : RESPELLINGS.get(name);
  return spelling && ` Write \`${spelling}\`.`;
}
