name: prefix_attention
types:
  T: [f32]
inputs:
  q: T[S, H, D]
  k: T[S, H, D]
  v: T[S, H, D]
params:
  prefix: i64 = 150
outputs:
  o: T[S, H, D]
compute: |
  sees[m, n] = n <= m or n < prefix
  s[h, m, n] = sum(q[m, h, d] * k[n, h, d] for d in range(D)) / sqrt(D)
  w[h, m, n] = exp(s[h, m, n] - max(s[h, m, j] for j in range(S) if sees[m, j]))
  total[h, m] = sum(w[h, m, n] for n in range(S) if sees[m, n])
  o[m, h, d] = sum(w[h, m, n] * v[n, h, d] for n in range(S) if sees[m, n]) / total[h, m]
workloads:
  - {device: cpu, sizes: {S: 600, H: 6, D: 96}}
reference: |
  import torch
  import torch.nn.functional as F

  def reference(q, k, v, prefix):
      at = torch.arange(len(q))
      sees = (at <= at[:, None]) | (at < prefix)
      return F.scaled_dot_product_attention(*(t.transpose(0, 1)[None] for t in (q, k, v)), sees)[0].transpose(0, 1)
