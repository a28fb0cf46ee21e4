name: max_pool
inputs:
  x: f32[B, H, W]
params:
  size: i64 = 3
  stride: i64 = 2
  pad: i64 = 1
requires:
  - stride > 0 and size > pad >= 0
  - H + 2 * pad >= size and W + 2 * pad >= size
outputs:
  y: f32[B, Ho, Wo]
  where: i64[B, Ho, Wo]
compute: |
  Ho = (H + 2 * pad - size) // stride + 1
  Wo = (W + 2 * pad - size) // stride + 1
  row[i, k] = i * stride - pad + k // size
  col[j, k] = j * stride - pad + k % size
  cell[b, i, j, k] = x[b, row[i, k], col[j, k]] if 0 <= row[i, k] < H and 0 <= col[j, k] < W else -inf
  best[b, i, j] = argmax(cell[b, i, j, k] for k in range(size * size))
  y[b, i, j] = cell[b, i, j, best[b, i, j]]
  where[b, i, j] = row[i, best[b, i, j]] * W + col[j, best[b, i, j]]
