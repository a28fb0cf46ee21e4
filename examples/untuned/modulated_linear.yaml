name: modulated_linear
summary: A linear layer on rows that are normalised, then scaled and shifted for each sequence.
types:
  T: [f32, bf16]
inputs:
  x: T[B, S, D]
  scale: T[B, D]
  shift: T[B, D]
  w: T[N, D]
outputs:
  y: T[B, S, N]
compute: |
  mean[b, s] = sum(x[b, s, d] for d in range(D)) / D
  variance[b, s] = sum((x[b, s, d] - mean[b, s]) ** 2 for d in range(D)) / D
  h[b, s, d] = (x[b, s, d] - mean[b, s]) * rsqrt(variance[b, s] + 1e-6) * (1 + scale[b, d]) + shift[b, d]
  y[b, s, n] = sum(h[b, s, d] * w[n, d] for d in range(D))
workloads:
  - {device: cpu, sizes: {B: 4, S: 250, D: 384, N: 600}}
reference: |
  import torch.nn.functional as F

  def reference(x, scale, shift, w):
      return (F.layer_norm(x, x.shape[2:], eps=1e-6) * (1 + scale[:, None]) + shift[:, None]) @ w.T
