name: chamfer
summary: The mean squared distance from each point of one cloud to the nearest of another.
types:
  T: [f32, bf16]
inputs:
  a: T[B, M, 3]
  z: T[B, N, 3]
outputs:
  y: f32[B]
requires:
  - N > 0
compute: |
  gap[b, m, n] = sum((a[b, m, d] - z[b, n, d]) ** 2 for d in range(3))
  y[b] = sum(min(gap[b, m, n] for n in range(N)) for m in range(M)) / M
workloads:
  - {device: cpu, sizes: {B: 4, M: 1000, N: 1200}}
reference: |
  def reference(a, z):
      return (a[:, :, None] - z[:, None]).square().sum(3).amin(2).mean(1)
