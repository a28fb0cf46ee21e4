name: transpose
summary: Swaps the rows and columns of a matrix.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[M, N]
outputs:
  y: T[N, M]
compute: |
  y[n, m] = x[m, n]
workloads:
  - {device: cpu, sizes: {M: 2047, N: 1025}}
  - {device: gpu, sizes: {M: 8191, N: 4097}}
onnx:
  nodes:
    - {op: Transpose, inputs: [x], outputs: [y]}
reference: |
  def reference(x):
      return x.T.contiguous()
