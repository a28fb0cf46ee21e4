/** What each pass does, alone, to a short example. Each example is also held against the evaluator. */

import { compile, namedTarget } from "@einkorn/compiler";
import { parseSpec } from "@einkorn/spec";
import { expect, test } from "vitest";
import { verifyInterpreted } from "../../bench/test/interpreted.ts";

/** `signature` is `inputs -> outputs`, each a list such as `x: f32[N]; w: f32[N]`. */
async function change(pass: string, signature: string, compute: string[]): Promise<string> {
  const [inputs, outputs] = signature.split(" -> ").map((list) => `  ${list.replaceAll("; ", "\n  ")}`);
  const text = `name: example\ninputs:\n${inputs}\noutputs:\n${outputs}\ncompute: |\n  ${compute.join("\n  ")}`;
  const spec = parseSpec(text);
  await verifyInterpreted(spec, "h100", { passes: [pass] });
  const { stages, printStage } = compile(spec.bind(), namedTarget("h100"), { passes: [pass] });
  const [before, after] = [stages[stages.indexOf(pass) - 1], pass].map((stage) => printStage(stage).trim());
  expect(after).not.toBe(before);
  return `${before}\n→\n${after}`;
}

test("drop-unused", async () => {
  const compute = ["y[s] = x[ids[s]]", "z[s] = 2 * x[ids[s]]"];
  expect(await change("drop-unused", "x: f32[N]; ids: i32[S] -> y: f32[S]; z: f32[S]", compute)).toMatchInlineSnapshot(`
    "for s in range(S):
      fail if (ids[s] < 0) | (N <= ids[s]): "A subscript of x is out of range."
    for s in range(S):
      y[s] = x[ids[s]?]
    for s in range(S):
      fail if (ids[s] < 0) | (N <= ids[s]): "A subscript of x is out of range."
    for s in range(S):
      z[s] = 2 * x[ids[s]?]
    →
    for s in range(S):
      fail if (ids[s] < 0) | (N <= ids[s]): "A subscript of x is out of range."
    for s in range(S):
      y[s] = x[ids[s]?]
    for s in range(S):
      z[s] = 2 * x[ids[s]?]"
  `);
});

test("scatter-by-key", async () => {
  const compute = ["y[g] = sum(x[i] for i in range(N) if key[i] == g)"];
  expect(await change("scatter-by-key", "x: f32[N]; key: i32[N] -> y: f32[9]", compute)).toMatchInlineSnapshot(`
    "for g in range(9):
      y[g] = sum(x[i] for i in range(N) if key[i] == g)
    →
    for g in range(9):
      y[g] = 0
    for i in range(N):
      y[key[i]] += x[i] if (0 <= key[i]) & (key[i] < 9)
    for g in range(9):
      y[g] = y[g]"
  `);
});

test("gather-scatters", async () => {
  const compute = ["y[ids[s], d] += (x[s, d] for s in range(S) for d in range(D))"];
  expect(await change("gather-scatters", "x: f32[S, D]; ids: i32[S] -> y: f32[S, D]", compute)).toMatchInlineSnapshot(`
    "for s in range(S) for d in range(D):
      y[s, d] = 0
    for s in range(S) for d in range(D):
      fail if (ids[s] < 0) | (S <= ids[s]): "A subscript of y is out of range."
    for s in range(S) for d in range(D):
      y[ids[s], d] += x[s, d]
    →
    for s in range(S) for d in range(D):
      fail if (ids[s] < 0) | (S <= ids[s]): "A subscript of y is out of range."
    for s in range(S):
      fail if 2147483647 <= S: "y has 2^31 - 1 rows or more, which are too many to sort by."
    for s in range(S):
      counts[s] = 0
    for s in range(S):
      counts[ids[s]] += 1 if (0 <= ids[s]) & (ids[s] < S)
    for s in range(S):
      starts[s] = sum(counts[earlier] for earlier in range(s))
    for s in range(S) for d in range(D):
      order[place] = argsort(select((0 <= ids[s]) & (ids[s] < S), ids[s], 2147483647) for s in range(S))[place]
      y[s, d] = sum(x[order[place]?, d] for place in range(max(0, starts[s]), min(S, starts[s] + counts[s])))"
  `);
});

test("store-orders", async () => {
  const compute = ["y[r] = x[argsort(x[i] for i in range(N + 3))[r]]"];
  expect(await change("store-orders", "x: i32[N + 3] -> y: i32[3]", compute)).toMatchInlineSnapshot(`
    "for r in range(3):
      y_order[r] = argsort(x[i] for i in range(N + 3))[r]
      fail if (y_order[r] < 0) | (N + 3 <= y_order[r]): "A subscript of x is out of range."
    for r in range(3):
      y_order[r] = argsort(x[i] for i in range(N + 3))[r]
      y[r] = x[y_order[r]?]
    →
    for r in range(3):
      order[r] = argsort(x[i] for i in range(N + 3))[r]
    for r in range(3):
      fail if false: "A subscript of x is out of range."
    for r in range(3):
      y[r] = x[order[r]]"
  `);
});

test("fill-gaps", async () => {
  const compute = ["y[n, m] = (x[m, n] for m in range(M) for n in range(N))"];
  expect(await change("fill-gaps", "x: f32[M, N] -> y: f32[N, M]", compute)).toMatchInlineSnapshot(`
    "for n in range(N) for m in range(M):
      y[n, m] = 0
    for m in range(M) for n in range(N):
      y[n, m] = x[m, n]
    →
    for m in range(M) for n in range(N):
      y[n, m] = x[m, n]"
  `);
});

test("split-domains", async () => {
  const compute = ["y[i] = x[i] * scale[i // 8]"];
  expect(
    await change("split-domains", "scale: f32[G]; x: f32[8 * G] -> y: f32[8 * G]", compute),
  ).toMatchInlineSnapshot(`
    "for i in range(8 * G):
      y[i] = x[i] * scale[i // 8]
    →
    for i_outer in range(G) for i_inner in range(8):
      y[8 * i_outer + i_inner] = x[8 * i_outer + i_inner] * scale[i_outer]"
  `);
});

test("factor-sums", async () => {
  const compute = ["y[m] = sum(x[m, n] / w[m] for n in range(N))"];
  expect(await change("factor-sums", "x: f32[M, N]; w: f32[M] -> y: f32[M]", compute)).toMatchInlineSnapshot(`
    "for m in range(M):
      y[m] = sum(x[m, n] / w[m] for n in range(N))
    →
    for m in range(M):
      y[m] = sum(x[m, n] for n in range(N))
      y[m] = select(0 < N, y[m] / w[m], 0)"
  `);
});

test("rescale-sums", async () => {
  const compute = ["top = max(x[n] for n in range(N))", "y = sum(exp(x[n] - top) for n in range(N))"];
  expect(await change("rescale-sums", "x: f32[N] -> y: f32[]", compute)).toMatchInlineSnapshot(`
    "once:
      top = max(x[n] for n in range(N))
      y[] = sum(exp(x[n] - top) for n in range(N))
    →
    once:
      top = max(x[n] for n in range(N))
      y = rescaled_sum(1 for n in range(N), score=x[n], rate=1.44269502)
      y[] = select((N <= 0) | (top != -inf), y, NaN)"
  `);
});

test("split-reductions", async () => {
  const compute = ["y = sum(x[i] * scale[i // 8] for i in range(8 * G))"];
  expect(await change("split-reductions", "scale: f32[G]; x: f32[8 * G] -> y: f32[]", compute)).toMatchInlineSnapshot(`
    "once:
      y[] = sum(x[i] * scale[i // 8] for i in range(8 * G))
    →
    once:
      y[] = sum(sum(x[8 * i_outer + i_inner] for i_inner in range(8)) * scale[i_outer] for i_outer in range(G))"
  `);
});

test("running-reductions", async () => {
  const compute = ["y[n] = max(x[j] for j in range(n + 1))"];
  expect(await change("running-reductions", "x: f32[N] -> y: f32[N]", compute)).toMatchInlineSnapshot(`
    "for n in range(N):
      y[n] = max(x[j] for j in range(n + 1))
    →
    for n in range(N):
      y[n] = running_max(x[n] along n)"
  `);
});

test("chunk-recurrences", async () => {
  const compute = [
    "state[t, d, e] = (state[t - 1, d, e] / 2 if t > 0 else 0) + k[t, d] * v[t, e]",
    "y[t, e] = sum(q[t, d] * state[t, d, e] for d in range(D))",
  ];
  const signature = "q: bf16[L, D]; k: bf16[L, D]; v: bf16[L, E] -> y: bf16[L, E]";
  const text = await change("chunk-recurrences", signature, compute);
  expect(text.split("\n").filter((line) => /^(→|in order|for)/.test(line.trim()))).toMatchInlineSnapshot(`
    [
      "in order of t up:",
      "  for t in range(L) for d in range(D) for e in range(E):",
      "for t in range(L) for e in range(E):",
      "→",
      "for chunk in range((L + 127) // 128) for step in range(128):",
      "for chunk in range((L + 127) // 128) for step in range(128):",
      "for chunk in range((L + 127) // 128) for d in range(D) for e in range(E):",
      "in order of chunk up:",
      "  for chunk in range((L + 127) // 128) for d in range(D) for e in range(E):",
      "for chunk in range((L + 127) // 128) for d in range(D) for e in range(E):",
      "for chunk in range((L + 127) // 128) for step in range(128) for e in range(E):",
    ]
  `);
});
