name: mish_residual
summary: Adds the Mish activation of one tensor to another.
types:
  T: [f32, bf16]
inputs:
  x: T[M, N]
  skip: T[M, N]
outputs:
  y: T[M, N]
compute: |
  y[m, n] = skip[m, n] + x[m, n] * tanh(log1p(exp(x[m, n])))
workloads:
  - {device: cpu, sizes: {M: 900, N: 1100}}
reference: |
  import torch.nn.functional as F

  def reference(x, skip):
      return skip + F.mish(x)
