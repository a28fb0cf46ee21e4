name: response_norm
summary: Global response normalisation, with channels last.
types:
  T: [f32, bf16]
inputs:
  x: T[B, S, C]
  gain: T[C]
  bias: T[C]
outputs:
  y: T[B, S, C]
compute: |
  norm[b, c] = sqrt(sum(x[b, s, c] ** 2 for s in range(S)))
  mean[b] = sum(norm[b, c] for c in range(C)) / C
  y[b, s, c] = gain[c] * x[b, s, c] * norm[b, c] / (mean[b] + 1e-6) + bias[c] + x[b, s, c]
workloads:
  - {device: cpu, sizes: {B: 6, S: 784, C: 320}}
reference: |
  def reference(x, gain, bias):
      norm = x.norm(dim=1, keepdim=True)
      return gain * x * norm / (norm.mean(2, keepdim=True) + 1e-6) + bias + x
