name: cholesky
summary: Replaces each positive definite matrix by its lower Cholesky factor, with zeros above the diagonal.
types:
  T: [f32, f64]
inouts:
  a: T[*B, N, N]
compute: |
  rest[b, i, j] = a[b, i, j] - sum(lower[b, i, k] * lower[b, j, k] for k in range(j))
  lower[b, i, j] = rest[b, i, j] / sqrt(rest[b, j, j]) if i >= j else 0
  a[b, i, j] = lower[b, i, j]
samplers:
  a: positive_definite()
workloads:
  - {device: cpu, sizes: {B: 2048, N: 16}}
  - {device: gpu, sizes: {B: 256, N: 16}}
reference: |
  import torch

  def reference(a):
      a.copy_(torch.linalg.cholesky_ex(a).L)
