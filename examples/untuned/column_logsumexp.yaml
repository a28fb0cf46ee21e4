name: column_logsumexp
types:
  T: [f32]
inputs:
  x: T[M, N]
outputs:
  y: T[N]
compute: |
  top[n] = max(x[m, n] for m in range(M))
  y[n] = top[n] + log(sum(exp(x[m, n] - top[n]) for m in range(M)))
workloads:
  - {device: cpu, sizes: {M: 3000, N: 700}}
reference: |
  def reference(x):
      return x.logsumexp(0)
