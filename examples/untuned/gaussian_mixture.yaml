name: gaussian_mixture
summary: The log density of each point under a mixture of axis-aligned Gaussians.
types:
  T: [f32, bf16]
inputs:
  x: T[M, D]
  mean: T[K, D]
  precision: T[K, D]
  prior: T[K]
outputs:
  y: f32[M]
requires:
  - K > 0
compute: |
  score[m, k] = prior[k] - sum((x[m, d] - mean[k, d]) ** 2 * precision[k, d] for d in range(D)) / 2
  top[m] = max(score[m, k] for k in range(K))
  y[m] = top[m] + log(sum(exp(score[m, k] - top[m]) for k in range(K)))
samplers:
  precision: uniform(0.5, 2)
workloads:
  - {device: cpu, sizes: {M: 3000, K: 100, D: 39}}
reference: |
  def reference(x, mean, precision, prior):
      return (prior - ((x[:, None] - mean).square() * precision).sum(2) / 2).logsumexp(1)
