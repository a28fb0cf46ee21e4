name: conv1d_first
types:
  T: [bf16]
inputs:
  x: T[B, C, L]
  w: T[F, C, R]
  bias: T[F]
outputs:
  y: T[B, F, L]
compute: |
  y[b, f, l] = bias[f] + sum(x[b, c, l + r - R // 2] * w[f, c, r] for c in range(C) for r in range(R) if 0 <= l + r - R // 2 < L)
