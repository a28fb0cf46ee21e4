name: geglu_bias
types:
  T: [f32]
inputs:
  x: T[M, 2 * N]
  bias: T[2 * N]
outputs:
  y: T[M, N]
compute: |
  z[m, n] = x[m, n] + bias[n]
  y[m, n] = z[m, n] * z[m, N + n] / 2 * (1 + erf(z[m, N + n] / sqrt(2)))
workloads:
  - {device: cpu, sizes: {M: 300, N: 2560}}
reference: |
  import torch.nn.functional as F

  def reference(x, bias):
      a, b = (x + bias).chunk(2, -1)
      return a * F.gelu(b)
