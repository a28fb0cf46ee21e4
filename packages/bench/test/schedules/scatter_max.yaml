name: scatter_max
inputs:
  x: f32[S, D]
  ids: i64[S]
params:
  rows: i64
outputs:
  y: f32[rows, D]
compute: |
  y[r, d] = max(x[s, d] for s in range(S) if ids[s] == r)
