name: expert_matmul
summary: Multiplies each expert's run of rows by that expert's weights, which are allocated apart.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[M, K]
  weights: T[E, N, K]
  starts: i32[E + 1]
outputs:
  y: T[M, N]
layouts:
  weights: list
compute: |
  y = grouped_matmul(x, weights, starts)
samplers:
  weights: normal(0, 1 / sqrt(max(K, 1)))
  starts: offsets(M)
