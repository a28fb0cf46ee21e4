name: relu
summary: Replaces negative values by zero.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[*N]
outputs:
  y: T[*N]
compute: |
  y[i] = max(x[i], 0)
workloads:
  - {device: cpu, sizes: {N: 4194304}}
  - {device: gpu, sizes: {N: 33554432}}
onnx:
  nodes:
    - {op: Relu, inputs: [x], outputs: [y]}
reference: |
  def reference(x):
      return x.relu()
