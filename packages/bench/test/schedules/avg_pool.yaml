name: avg_pool
types:
  T: [bf16]
inputs:
  x: T[B, C, 2 * H, 2 * W]
outputs:
  y: T[B, C, H, W]
compute: |
  y[b, c, i, j] = sum(x[b, c, 2 * i + r, 2 * j + s] for r in range(2) for s in range(2)) / 4
