name: blocked_matmul
summary: Matrix product with the weight stored as panels of 256 columns, [N // 256, K, 256].
types:
  T: [bf16, f16, f32]
inputs:
  a: T[*M, K]
  b: T[K, N]
outputs:
  c: T[*M, N]
layouts:
  b: (K,(256,?)):(256,(1,256*K))
compute: |
  c[m, n] = sum(a[m, k] * b[k, n] for k in range(K))
samplers:
  b: normal(0, 1 / sqrt(max(K, 1)))
workloads:
  - {device: cpu, sizes: {M: 1024, K: 1024, N: 1024}}
  - {device: cpu, sizes: {M: 4, K: 4096, N: 4096}}
  - {device: gpu, sizes: {M: 4096, K: 4096, N: 4096}}
  - {device: gpu, sizes: {M: 16, K: 8192, N: 8192}}
reference: |
  def reference(a, b):
      return a @ b.transpose(0, 1).flatten(1)
