name: tridiagonal
inputs:
  lower: f32[B, N]
  upper: f32[B, N]
  rhs: f32[B, N]
outputs:
  x: f32[B, N]
compute: |
  pivot[b, i] = 3 - (lower[b, i] * c[b, i - 1] if i > 0 else 0)
  c[b, i] = upper[b, i] / pivot[b, i]
  d[b, i] = (rhs[b, i] - (lower[b, i] * d[b, i - 1] if i > 0 else 0)) / pivot[b, i]
  x[b, i] = d[b, i] - (c[b, i] * x[b, i + 1] if i < N - 1 else 0)
