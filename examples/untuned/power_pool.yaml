name: power_pool
types:
  T: [f32]
inputs:
  x: T[B, C, 3 * H, 3 * W]
outputs:
  y: T[B, C, H, W]
compute: |
  y[b, c, i, j] = sqrt(sum(x[b, c, 3 * i + r, 3 * j + s] ** 2 for r in range(3) for s in range(3)))
workloads:
  - {device: cpu, sizes: {B: 4, C: 48, H: 37, W: 37}}
reference: |
  import torch.nn.functional as F

  def reference(x):
      return F.lp_pool2d(x, 2, 3)
