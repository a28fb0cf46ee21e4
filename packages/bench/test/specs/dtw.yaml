name: dtw
inputs:
  a: f32[B, M]
  c: f32[B, N]
outputs:
  y: f32[B]
compute: |
  d[b, i, j] = 0 if i < 0 and j < 0 else inf if i < 0 or j < 0 else abs(a[b, i] - c[b, j]) + min(d[b, i - 1, j], d[b, i, j - 1], d[b, i - 1, j - 1])
  y[b] = d[b, M - 1, N - 1]
