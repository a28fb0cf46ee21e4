name: padded_cross_attention
summary: Attention to a context whose length differs between sequences.
types:
  T: [f32, bf16]
inputs:
  q: T[B, M, H, D]
  k: T[B, N, H, D]
  v: T[B, N, H, D]
  lengths: i32[B]
outputs:
  y: T[B, M, H, D]
requires:
  - N > 0
compute: |
  s[b, h, i, j] = sum(q[b, i, h, d] * k[b, j, h, d] for d in range(D)) / sqrt(D)
  top[b, h, i] = max(s[b, h, i, j] for j in range(lengths[b]))
  e[b, h, i, j] = exp(s[b, h, i, j] - top[b, h, i])
  y[b, i, h, d] = (sum(e[b, h, i, j] * v[b, j, h, d] for j in range(lengths[b]))
                   / sum(e[b, h, i, j] for j in range(lengths[b])))
samplers:
  lengths: integers(1, N + 1)
workloads:
  - {device: cpu, sizes: {B: 3, M: 900, N: 77, H: 8, D: 40}}
reference: |
  import torch
  import torch.nn.functional as F

  def reference(q, k, v, lengths):
      mask = (torch.arange(k.shape[1], device=k.device) < lengths[:, None])[:, None, None]
      heads = [each.transpose(1, 2) for each in (q, k, v)]
      return F.scaled_dot_product_attention(*heads, mask).transpose(1, 2).contiguous()
