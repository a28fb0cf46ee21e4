/** Forms of statement that the library does not use. None has samplers, so their inputs are inferred. */

import { test } from "vitest";
import type { Subject } from "./harness.ts";

const SPECS: Record<string, string> = {
  "a recurrence that runs downwards": `
name: discounted
inputs:
  reward: f32[B, S]
  keep: f32[B, S]
outputs:
  value: f32[B, S]
compute: |
  value[b, t] = reward[b, t] + (keep[b, t] * value[b, t + 1] if t < S - 1 else 0)`,

  "a recurrence over all earlier elements": `
name: substitute
inputs:
  lower: f32[N, N]
  rhs: f32[N]
outputs:
  x: f32[N]
compute: |
  x[i] = (rhs[i] - sum(lower[i, j] * x[j] for j in range(i)) / N) / (2 + lower[i, i])`,

  "a recurrence over two indices": `
name: edit_distance
inputs:
  a: i32[M]
  b: i32[N]
outputs:
  distance: i32[]
compute: |
  cost[i, j] = (i + j if i == 0 or j == 0
                else min(cost[i - 1, j] + 1, cost[i, j - 1] + 1, cost[i - 1, j - 1] + (a[i - 1] != b[j - 1])))
  distance = cost[M, N]`,

  "writes in order, and a read of the final value": `
name: update
inouts:
  table: f32[P, D]
inputs:
  rows: i32[S]
  more: i32[S]
  x: f32[S, D]
outputs:
  change: f32[P]
compute: |
  table[rows[s], d] = (x[s, d] for s in range(S) for d in range(D))
  table[more[s], d] += (1 for s in range(S) for d in range(D))
  change[p] = sum(new(table)[p, d] - table[p, d] for d in range(D))`,

  "nested reductions and a stepped range": `
name: nearest
inputs:
  points: f32[M, D]
  centres: f32[C, D]
outputs:
  nearest: i64[M]
  spread: f32[]
compute: |
  nearest[m] = argmin(sum(abs(points[m, d] - centres[c, d]) for d in range(D)) for c in range(C))
  spread = sum(max(abs(points[m, d]) + 1 for d in range(D)) for m in range(1, M, 3))`,

  "a reduction filtered on a key": `
name: grouped_max
inputs:
  x: f32[N]
  key: i32[N]
params:
  groups: i64
outputs:
  top: f32[groups]
compute: |
  top[g] = max(x[i] for i in range(N) if key[i] == g)`,

  "a call with two results": `
name: twice_normed
inputs:
  x: bf16[*M, N]
  weight: bf16[N]
outputs:
  y: bf16[*M, N]
compute: |
  hidden, added = add_rms_norm(x, x, weight, eps=1e-5)
  y[m, n] = hidden[m, n] + added[m, n]`,

  "every function": `
name: functions
inputs:
  x: f32[N]
outputs:
  growth: f32[N]
  logs: f32[N]
  waves: f32[N]
  errors: f32[N]
compute: |
  size[i] = x[i] ** 2 + 0.1
  growth[i] = exp(x[i]) + exp2(x[i]) + expm1(x[i]) + size[i] ** x[i]
  logs[i] = log(size[i]) + log2(size[i]) + log1p(size[i]) + sqrt(size[i]) + rsqrt(size[i]) + lgamma(size[i])
  waves[i] = sin(9 * x[i]) + cos(9 * x[i]) + tanh(x[i]) + sigmoid(x[i]) + floor(x[i]) + ceil(x[i])
  errors[i] = erf(x[i]) + 3 * erfc(x[i])`,
};

export function statementForms({ verifies }: Subject): void {
  test.for(Object.entries(SPECS))("%s", ([, source]) => verifies(source));
}
