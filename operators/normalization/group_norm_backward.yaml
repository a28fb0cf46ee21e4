name: group_norm_backward
summary: The gradients of group normalisation, from the mean and 1/std that its forward pass saved.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[B, C, S]
  dy: T[B, C, S]
  weight: T[C]
  mean: T[B, G]
  rstd: T[B, G]
outputs:
  dx: T[B, C, S]
  dweight: T[C]
  dbias: T[C]
requires:
  - C % G == 0
compute: |
  Width = C // G
  unit[b, c, s] = (x[b, c, s] - mean[b, c // Width]) * rstd[b, c // Width]
  plain[b, c] = sum(dy[b, c, s] for s in range(S))
  along[b, c] = sum(dy[b, c, s] * unit[b, c, s] for s in range(S))
  dbias[c] = sum(plain[b, c] for b in range(B))
  dweight[c] = sum(along[b, c] for b in range(B))
  shift[b, g] = sum(plain[b, g * Width + j] * weight[g * Width + j] for j in range(Width)) / (Width * S)
  slope[b, g] = sum(along[b, g * Width + j] * weight[g * Width + j] for j in range(Width)) / (Width * S)
  dx[b, c, s] = rstd[b, c // Width] * (dy[b, c, s] * weight[c] - shift[b, c // Width]
                                       - unit[b, c, s] * slope[b, c // Width])
samplers:
  mean: normal(0, 0.1)
  rstd: uniform(0.5, 1.5)
workloads:
  - {device: cpu, sizes: {B: 8, C: 256, S: 1024, G: 32}}
  - {device: gpu, sizes: {B: 32, C: 256, S: 1024, G: 32}}
reference: |
  import torch

  def reference(x, dy, weight, mean, rstd):
      return torch.ops.aten.native_group_norm_backward(dy, x, mean, rstd, weight, *x.shape, mean.shape[1], [True] * 3)
