name: grid_sample
inputs:
  image: f32[B, C, H, W]
  grid: f32[B, P, 2]
outputs:
  y: f32[B, C, P]
compute: |
  at[b, p, a] = (grid[b, p, a] + 1) * ((W if a == 0 else H) - 1) / 2
  low[b, p, a] = i64(floor(at[b, p, a]))
  share[b, p, a, d] = at[b, p, a] - low[b, p, a] if d == 1 else 1 - (at[b, p, a] - low[b, p, a])
  pixel[b, c, i, j] = image[b, c, i, j] if 0 <= i < H and 0 <= j < W else 0
  y[b, c, p] = sum(share[b, p, 1, i] * share[b, p, 0, j] * pixel[b, c, low[b, p, 1] + i, low[b, p, 0] + j]
                   for i in range(2) for j in range(2))
