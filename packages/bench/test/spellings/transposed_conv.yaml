name: transposed_conv
types:
  T: [f32, bf16]
inputs:
  x: T[B, C, H, W]
  w: T[C, K, 4, 4]
outputs:
  y: T[B, K, 2 * H, 2 * W]
compute: |
  y[b, f, i, j] = sum(x[b, c, (i + 1 - r) // 2, (j + 1 - s) // 2] * w[c, f, r, s] for c in range(C) for r in range(4) for s in range(4) if (i + 1 - r) % 2 == 0 and (j + 1 - s) % 2 == 0 and 0 <= (i + 1 - r) // 2 < H and 0 <= (j + 1 - s) // 2 < W)
