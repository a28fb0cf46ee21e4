name: gelu
summary: GELU in its exact form, with the error function.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[*N]
outputs:
  y: T[*N]
compute: |
  y[i] = x[i] / 2 * (1 + erf(x[i] / sqrt(2)))
samplers:
  x: normal(0, 2)
workloads:
  - {device: cpu, sizes: {N: 4194304}}
  - {device: gpu, sizes: {N: 33554432}}
onnx:
  nodes:
    - {op: Gelu, inputs: [x], outputs: [y]}
reference: |
  import torch.nn.functional as F

  def reference(x):
      return F.gelu(x)
