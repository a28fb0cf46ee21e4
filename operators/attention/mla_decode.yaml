name: mla_decode
summary: Latent attention decoding, where all heads share one cache row as their key and its first part as their value.
types:
  T: [bf16, f16, f32]
inputs:
  q: T[B, H, D]
  cache: T[B, N, D]
  lengths: i32[B]
params:
  latent: i64 = 512
  scale: f32 = 1 / sqrt(D)
outputs:
  out: T[B, H, latent]
requires:
  - 0 <= latent <= D
compute: |
  s[b, h, n] = scale * sum(q[b, h, d] * cache[b, n, d] for d in range(D))
  top[b, h] = max(s[b, h, n] for n in range(lengths[b]))
  w[b, h, n] = exp(s[b, h, n] - top[b, h])
  total[b, h] = sum(w[b, h, n] for n in range(lengths[b]))
  out[b, h, e] = sum(w[b, h, n] / total[b, h] * cache[b, n, e] for n in range(lengths[b]))
samplers:
  lengths: integers(0, N + 1)
  latent: integers((D + 1) // 2, D + 1)
workloads:
  - {device: cpu, sizes: {B: 2, H: 128, N: 1024, D: 576}, samplers: {lengths: constant(N)}}
  - {device: gpu, sizes: {B: 32, H: 128, N: 4096, D: 576}, samplers: {lengths: constant(N)}}
reference: |
  import torch

  def reference(q, cache, lengths, latent, scale):
      filled = torch.arange(cache.shape[1], device=q.device) < lengths.view(-1, 1, 1)
      lowest = torch.finfo(torch.float32).min  # with -inf, an empty sequence's gradient would be NaN
      weights = torch.where(filled, (q @ cache.mT).float() * scale, lowest).softmax(-1).to(q.dtype)
      return torch.where(filled[..., :1], weights @ cache[..., :latent], 0)
