name: take
types:
  T: [bf16]
inputs:
  x: T[M, N]
  ids: i64[M, K]
outputs:
  y: T[M, K]
compute: |
  y[m, k] = x[m, ids[m, k]]
samplers:
  ids: integers(0, N)
