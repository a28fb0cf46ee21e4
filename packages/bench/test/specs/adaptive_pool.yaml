name: adaptive_pool
inputs:
  x: f32[C, H, W]
params:
  side: i64 = 3
requires:
  - side > 0 and H > 0 and W > 0
outputs:
  y: f32[C, side, side]
compute: |
  first[i, n] = i * n // side
  last[i, n] = ((i + 1) * n + side - 1) // side
  y[c, i, j] = sum(x[c, h, w] for h in range(first[i, H], last[i, H]) for w in range(first[j, W], last[j, W])) / (
      (last[i, H] - first[i, H]) * (last[j, W] - first[j, W]))
