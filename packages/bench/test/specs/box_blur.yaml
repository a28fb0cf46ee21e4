name: box_blur
inputs:
  x: f32[H, W]
params:
  r: i64 = 2
requires:
  - r >= 0
outputs:
  y: f32[H, W]
compute: |
  area[i, j] = sum(x[a, b] for a in range(i) for b in range(j))
  up[i] = max(i - r, 0)
  y[i, j] = (area[min(i + r + 1, H), min(j + r + 1, W)] - area[up[i], min(j + r + 1, W)]
             - area[min(i + r + 1, H), up[j]] + area[up[i], up[j]]) / (H * W)
