name: causal_conv1d
summary: A depthwise convolution over each value and the three before it, followed by SiLU.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[B, D, S]
  weight: T[D, 4]
  bias: T[D] = 0
outputs:
  y: T[B, D, S]
compute: |
  padded[b, d, t] = x[b, d, t] if t >= 0 else 0
  z[b, d, t] = sum(padded[b, d, t + w - 3] * weight[d, w] for w in range(4)) + bias[d]
  y[b, d, t] = z[b, d, t] * sigmoid(z[b, d, t])
samplers:
  weight: normal(0, 0.5)
workloads:
  - {device: cpu, sizes: {B: 1, D: 2048, S: 1024}}
  - {device: gpu, sizes: {B: 8, D: 2048, S: 4096}}
reference: |
  import torch.nn.functional as F

  def reference(x, weight, bias):
      return F.silu(F.conv1d(x, weight.unsqueeze(1), bias, padding=3, groups=len(weight))[..., :-3])
