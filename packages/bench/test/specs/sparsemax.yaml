name: sparsemax
inputs:
  z: f32[B, N]
outputs:
  p: f32[B, N]
requires:
  - N > 0
compute: |
  s[b, r] = z[b, argsort((z[b, n] for n in range(N)), descending=true)[r]]
  c[b, r] = sum(s[b, j] for j in range(r + 1))
  k[b] = sum(1 + (r + 1) * s[b, r] > c[b, r] for r in range(N))
  p[b, n] = max(z[b, n] - (c[b, k[b] - 1] - 1) / k[b], 0)
