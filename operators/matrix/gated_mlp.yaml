name: gated_mlp
summary: The feed-forward block of a Llama layer, written as calls of other operators.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[*M, D]
  norm_weight: T[D]
  up: T[D, 2 * F]
  down: T[F, D]
params:
  eps: f32 = 1e-6
outputs:
  y: T[*M, D]
compute: |
  normed = rms_norm(x, norm_weight, eps=eps)
  raised = matmul(normed, up)
  gated = swiglu(raised)
  y = matmul(gated, down)
samplers:
  up: normal(0, 1 / sqrt(max(D, 1)))
  down: normal(0, 1 / sqrt(max(F, 1)))
workloads:
  - {device: cpu, sizes: {M: 16, D: 1024, F: 3584}}
  - {device: cpu, sizes: {M: 256, D: 768, F: 2048}}
  - {device: gpu, sizes: {M: 16, D: 4096, F: 14336}}
  - {device: gpu, sizes: {M: 4096, D: 4096, F: 14336}}
reference: |
  import torch.nn.functional as F

  def reference(x, norm_weight, up, down, eps):
      gate, linear = (F.rms_norm(x, norm_weight.shape, norm_weight, eps) @ up).chunk(2, dim=-1)
      return (F.silu(gate) * linear) @ down
