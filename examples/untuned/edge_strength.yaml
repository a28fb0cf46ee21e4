name: edge_strength
summary: The length of the Sobel gradient at each inner pixel.
types:
  T: [f32, bf16]
inputs:
  x: T[B, H + 2, W + 2]
outputs:
  y: T[B, H, W]
compute: |
  across[b, i, j] = sum((2 - abs(r - 1)) * (x[b, i + r, j + 2] - x[b, i + r, j]) for r in range(3))
  down[b, i, j] = sum((2 - abs(s - 1)) * (x[b, i + 2, j + s] - x[b, i, j + s]) for s in range(3))
  y[b, i, j] = sqrt(across[b, i, j] ** 2 + down[b, i, j] ** 2)
workloads:
  - {device: cpu, sizes: {B: 5, H: 478, W: 638}}
reference: |
  def reference(x):
      across, down = x[:, :, 2:] - x[:, :, :-2], x[:, 2:] - x[:, :-2]
      across = across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]
      down = down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
      return (across.square() + down.square()).sqrt()
