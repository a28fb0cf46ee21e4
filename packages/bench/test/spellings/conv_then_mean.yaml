name: conv_then_mean
types:
  T: [f32, bf16]
inputs:
  x: T[B, C, H, W]
  w: T[K, C, 3, 3]
outputs:
  y: T[B, K]
compute: |
  h[b, f, i, j] = tanh(sum(x[b, c, i + r, j + s] * w[f, c, r, s] for c in range(C) for r in range(3) for s in range(3)))
  y[b, f] = sum(h[b, f, i, j] for i in range(H - 2) for j in range(W - 2)) / ((H - 2) * (W - 2))
