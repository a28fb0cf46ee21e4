import { parseSpec } from "@einkorn/spec";

export const affine = parseSpec(
  `name: affine
summary: 'Ends a comment */ and a docstring """ ??/'
types:
  T: [f32, f16]
inputs:
  x: T[*M, N]
  int: T[N] = 1
params:
  error: f32 = 2
outputs:
  NULL_: T[*M, N]
compute: |
  NULL_[m, n] = x[m, n] * error + int[n]
`,
  "affine.yaml",
);

export const bump = parseSpec(
  `name: bump
inouts:
  counts: i32[R, C]
inputs:
  rows: i64[S]
params:
  by: i8
compute: |
  counts[rows[s], c] += (by for s in range(S) for c in range(C))
`,
  "bump.yaml",
);
