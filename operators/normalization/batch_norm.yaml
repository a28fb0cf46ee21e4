name: batch_norm
summary: A training step of batch normalisation, which updates the running statistics in place.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[B, C, S]
  weight: f32[C]
  bias: f32[C]
inouts:
  running_mean: f32[C]
  running_variance: f32[C]
params:
  momentum: f32 = 0.1
  eps: f32 = 1e-5
outputs:
  y: T[B, C, S]
  mean: f32[C]
  rstd: f32[C]
requires:
  - B * S > 1
compute: |
  Count = B * S
  mean[c] = sum(x[b, c, s] for b in range(B) for s in range(S)) / Count
  squares[c] = sum((x[b, c, s] - mean[c]) ** 2 for b in range(B) for s in range(S))
  rstd[c] = rsqrt(squares[c] / Count + eps)
  y[b, c, s] = (x[b, c, s] - mean[c]) * rstd[c] * weight[c] + bias[c]
  running_mean[c] = (1 - momentum) * running_mean[c] + momentum * mean[c]
  running_variance[c] = (1 - momentum) * running_variance[c] + momentum * squares[c] / (Count - 1)
samplers:
  x: normal(3, 1)
  running_variance: uniform(0.5, 2)
workloads:
  - {device: cpu, sizes: {B: 16, C: 64, S: 3136}}
  - {device: gpu, sizes: {B: 32, C: 64, S: 4096}}
reference: |
  import torch

  def reference(x, weight, bias, running_mean, running_variance, momentum, eps):
      return torch.native_batch_norm(x, weight, bias, running_mean, running_variance, True, momentum, eps)
