name: conv_of_activation
types:
  T: [f32, bf16]
inputs:
  x: T[B, C, H, W]
  g: T[C]
  w: T[K, C, 3, 3]
outputs:
  y: T[B, K, H, W]
compute: |
  p[b, c, i, j] = x[b, c, i, j] * g[c] * sigmoid(x[b, c, i, j] * g[c]) if 0 <= i < H and 0 <= j < W else 0
  y[b, f, i, j] = sum(p[b, c, i + r - 1, j + s - 1] * w[f, c, r, s] for c in range(C) for r in range(3) for s in range(3))
