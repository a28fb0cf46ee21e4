name: instance_norm
types:
  T: [f32]
inputs:
  x: T[B, H, W, C]
outputs:
  y: T[B, H, W, C]
compute: |
  mean[b, c] = sum(x[b, i, j, c] for i in range(H) for j in range(W)) / (H * W)
  spread[b, c] = sum((x[b, i, j, c] - mean[b, c]) ** 2 for i in range(H) for j in range(W)) / (H * W)
  y[b, i, j, c] = (x[b, i, j, c] - mean[b, c]) * rsqrt(spread[b, c] + 1e-5)
workloads:
  - {device: cpu, sizes: {B: 6, H: 50, W: 50, C: 112}}
reference: |
  import torch

  def reference(x):
      spread, mean = torch.var_mean(x, (1, 2), correction=0, keepdim=True)
      return (x - mean) * (spread + 1e-5).rsqrt()
