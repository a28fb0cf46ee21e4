name: integral_image
types:
  T: [f32, bf16]
inputs:
  x: T[B, H, W]
outputs:
  y: T[B, H, W]
compute: |
  y[b, i, j] = sum(x[b, r, s] for r in range(i + 1) for s in range(j + 1))
