name: conv_stem
types:
  T: [f32, bf16]
inputs:
  x: T[B, 3, H, W]
  w: T[K, 3, 7, 7]
outputs:
  y: T[B, K, (H + 1) // 2, (W + 1) // 2]
compute: |
  p[b, c, i, j] = x[b, c, i, j] if 0 <= i < H and 0 <= j < W else 0
  y[b, f, i, j] = max(sum(p[b, c, 2 * i + r - 3, 2 * j + s - 3] * w[f, c, r, s] for c in range(3) for r in range(7) for s in range(7)), 0)
