import { evaluate, parseSpec, SpecError, tensorFrom, tensorScalars } from "@einkorn/spec";

export const VECTORS = "inputs:\n  x: f32[N]\noutputs:\n  y: f32[N]";

export function specText(compute: string, declarations = VECTORS) {
  return `name: sample\n${declarations}\ncompute: |\n${compute.replace(/^/gm, "  ")}\n`;
}

/** Each fault as `line:column message`. */
export function faultsOf(text: string, file?: string) {
  try {
    parseSpec(text, file);
    return [];
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    return error.diagnostics.map(({ line, column, message }) => `${line}:${column} ${message}`);
  }
}

export function vector(values: (number | bigint | boolean)[], dtype: Parameters<typeof tensorFrom>[0] = "f32") {
  return tensorFrom(dtype, [values.length], values);
}

/** The elements of each result. */
export function run(text: string, tensors = {}, params = {}) {
  const results = evaluate(parseSpec(text), { tensors, params });
  return Object.fromEntries(Object.entries(results).map(([name, tensor]) => [name, tensorScalars(tensor)]));
}

/** The value of an expression that reads nothing, stored as `dtype`. */
export function valueAs(dtype: string, expression: string) {
  return run(specText(`y = ${expression}`, `outputs:\n  y: ${dtype}[]`)).y[0];
}
