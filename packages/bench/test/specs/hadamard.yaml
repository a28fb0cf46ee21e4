name: hadamard
inputs:
  x: f32[B, 16]
outputs:
  y: f32[B, 16]
compute: |
  h[b, s, i] = x[b, i] if s == 0 else (h[b, s - 1, i ^ (1 << (s - 1))] + h[b, s - 1, i] * (1 - 2 * ((i >> (s - 1)) & 1)))
  y[b, i] = h[b, 4, i] / 4
