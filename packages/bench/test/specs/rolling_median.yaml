name: rolling_median
inputs:
  x: f32[B, N]
params:
  width: i64 = 5
requires:
  - 0 < width <= N
outputs:
  y: f32[B, N - width + 1]
compute: |
  y[b, i] = x[b, argsort(x[b, j] for j in range(i, i + width))[width // 2]]
