/** Specs of any length, in the shapes that make a naive compiler exponential or quadratic. */

const HEAD = `name: long
inputs:
  x: f32[M, N]
  w: f32[N, N]
  ids: i64[N]
outputs:
  y: f32[M, N]
compute: |
  v0[m, n] = x[m, n]
`;

/** Each gives the statements that define `next` from `last`. */
export const LINKS: Record<string, (next: string, last: string, at: number) => string> = {
  "a map": (next, last) => `${next}[m, n] = tanh(${last}[m, n]) + x[m, n]`,
  "a map that reads twice": (next, last) => `${next}[m, n] = ${last}[m, n] * sin(${last}[m, n] + 1)`,
  "a stencil": (next, last) => `${next}[m, n] = (${last}[m, max(n - 1, 0)] + ${last}[m, min(n + 1, N - 1)]) / 2`,
  "a guarded stencil": (next, last) => `${next}[m, n] = ${last}[m, n] / 2 + (${last}[m, n - 1] / 2 if n > 0 else 0)`,
  "a rotation": (next, last, at) => `${next}[m, n] = ${last}[m, (3 * n + ${at}) % N]`,
  "a remainder": (next, last, at) => `${next}[m, n] = (i64(${last}[m, n]) * 5 + n) % (N + ${at})`,
  "a gather": (next, last) => `${next}[m, n] = ${last}[m, ids[n]] + x[m, n]`,
  "a conditional": (next, last, at) => `${next}[m, n] = ${last}[m, n] if x[m, n] > ${at} else -${last}[m, n]`,
  "a norm": (next, last) =>
    `${next}[m, n] = ${last}[m, n] * rsqrt(sum(${last}[m, k] ** 2 for k in range(N)) / N + 1e-3)`,
  "a matrix product": (next, last) => `${next}[m, n] = tanh(sum(${last}[m, k] * w[k, n] for k in range(N)))`,
  "a prefix sum": (next, last) => `${next}[m, n] = sum(${last}[m, k] for k in range(n + 1)) / N`,
  "a recurrence": (next, last) => `${next}[m, n] = (${last}[m, n] + (${next}[m, n - 1] if n > 0 else 0)) / 2`,
  "a sort": (next, last) => `${next}[m, n] = x[m, argsort(${last}[m, k] for k in range(N))[n]]`,
  "a call": (next, last, at) => `${next} = softmax(${at === 1 ? "x" : last})`,
};

export function chain(link: string, length: number): string {
  const statements = Array.from({ length }, (_, at) => LINKS[link](`v${at + 1}`, `v${at}`, at + 1));
  return `${HEAD}${[...statements, `y[m, n] = v${length}[m, n]`].map((line) => `  ${line}\n`).join("")}`;
}
