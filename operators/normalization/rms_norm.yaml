name: rms_norm
summary: Scales each row to unit root mean square.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[*M, N]
  weight: T[N] = 1
params:
  eps: f32 = 1e-6
outputs:
  y: T[*M, N]
compute: |
  power[m] = sum(x[m, n] ** 2 for n in range(N)) / N
  y[m, n] = x[m, n] * rsqrt(power[m] + eps) * weight[n]
workloads:
  - {device: cpu, sizes: {M: 1024, N: 4096}}
  - {device: gpu, sizes: {M: 8192, N: 4096}}
onnx:
  weights: [weight]
  nodes:
    - {op: RMSNormalization, inputs: [x, weight], outputs: [y], attributes: {epsilon: eps}}
reference: |
  import torch.nn.functional as F

  def reference(x, weight, eps):
      return F.rms_norm(x, x.shape[-1:], weight, eps)

  def peer_liger(x, weight, eps):
      if not x.is_cuda:
          return None
      from liger_kernel.ops import LigerRMSNormFunction
      return lambda: LigerRMSNormFunction.apply(x, weight, eps)

  peer_liger.library = "liger-kernel"
