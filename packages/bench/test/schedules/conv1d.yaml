name: conv1d
types:
  T: [bf16]
inputs:
  x: T[B, L, C]
  w: T[F, R, C]
  bias: T[F]
outputs:
  y: T[B, L, F]
compute: |
  y[b, l, f] = bias[f] + sum(x[b, l + r - R // 2, c] * w[f, r, c] for r in range(R) for c in range(C) if 0 <= l + r - R // 2 < L)
