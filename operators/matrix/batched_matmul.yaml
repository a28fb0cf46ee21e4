name: batched_matmul
summary: A matrix product for each entry of a batch.
types:
  T: [bf16, f16, f32]
inputs:
  a: T[*B, M, K]
  b: T[*B, K, N]
outputs:
  c: T[*B, M, N]
compute: |
  c[i, m, n] = sum(a[i, m, k] * b[i, k, n] for k in range(K))
samplers:
  b: normal(0, 1 / sqrt(max(K, 1)))
workloads:
  - {device: cpu, sizes: {B: 32, M: 256, K: 256, N: 256}}
  - {device: gpu, sizes: {B: 64, M: 1024, K: 1024, N: 1024}}
onnx:
  nodes:
    - {op: MatMul, inputs: [a, b], outputs: [c]}
reference: |
  def reference(a, b):
      return a @ b
