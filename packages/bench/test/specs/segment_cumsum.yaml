name: segment_cumsum
inputs:
  x: f32[N]
  start: bool[N]
outputs:
  y: f32[N]
  first: i64[N]
compute: |
  first[i] = max(0, max(j for j in range(i + 1) if start[j]))
  y[i] = sum(x[j] for j in range(first[i], i + 1))
