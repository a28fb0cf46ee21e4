name: conv_transpose
inputs:
  x: f32[B, C, L]
  w: f32[C, O, K]
params:
  stride: i64 = 2
requires:
  - stride > 0 and L > 0
outputs:
  y: f32[B, O, (L - 1) * stride + K]
  again: f32[B, O, (L - 1) * stride + K]
compute: |
  y[b, o, l * stride + k] += (sum(x[b, c, l] * w[c, o, k] for c in range(C))
                              for b in range(B) for o in range(O) for l in range(L) for k in range(K))
  again[b, o, n] = sum(x[b, c, (n - k) // stride] * w[c, o, k] for c in range(C) for k in range(K)
                       if (n - k) % stride == 0 and 0 <= (n - k) // stride < L)
