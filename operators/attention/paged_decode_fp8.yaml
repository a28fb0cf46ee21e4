name: paged_decode_fp8
summary: Paged decoding from a cache of scaled 8-bit floats; also returns the log-sum-exp of the scores.
types:
  T: [bf16, f16, f32]
inputs:
  q: T[B, H, D]
  k_cache: f8e4m3[Pages, P, G, D]
  v_cache: f8e4m3[Pages, P, G, D]
  k_scale: f32[]
  v_scale: f32[]
  table: i32[B, Slots]
  lengths: i32[B]
params:
  scale: f32 = 1 / sqrt(D)
outputs:
  out: T[B, H, D]
  lse: f32[B, H]
requires:
  - H % G == 0
compute: |
  key[b, h, n, d] = k_cache[table[b, n // P], n % P, h // (H // G), d]
  value[b, h, n, d] = v_cache[table[b, n // P], n % P, h // (H // G), d]
  s[b, h, n] = scale * k_scale * sum(q[b, h, d] * key[b, h, n, d] for d in range(D))
  top[b, h] = max(s[b, h, n] for n in range(lengths[b]))
  w[b, h, n] = exp(s[b, h, n] - top[b, h])
  total[b, h] = sum(w[b, h, n] for n in range(lengths[b]))
  out[b, h, d] = v_scale * sum(w[b, h, n] / total[b, h] * value[b, h, n, d] for n in range(lengths[b]))
  lse[b, h] = top[b, h] + log(total[b, h])
samplers:
  k_cache: normal(0, 64)
  v_cache: normal(0, 64)
  k_scale: uniform(0.01, 0.02)
  v_scale: uniform(0.01, 0.02)
  table: integers(0, Pages)
  lengths: integers(0, Slots * P + 1)
workloads:
  - device: cpu
    sizes: {B: 8, H: 32, G: 8, D: 128, P: 16, Slots: 64, Pages: 512}
    samplers: &serving
      table: distinct(0, Pages)
      lengths: constant(Slots * P - 3 * Slots * P * column // (4 * max(B - 1, 1)))  # from full to a quarter
  - {device: gpu, sizes: {B: 64, H: 32, G: 8, D: 128, P: 16, Slots: 256, Pages: 16384}, samplers: *serving}
  - {device: gpu, sizes: {B: 1, H: 32, G: 8, D: 128, P: 16, Slots: 2048, Pages: 2048}, samplers: *serving}
reference: |
  import torch

  def reference(q, k_cache, v_cache, k_scale, v_scale, table, lengths, scale):
      keys, values = (cache[table].flatten(1, 2).transpose(1, 2).to(q.dtype) for cache in (k_cache, v_cache))
      scores = (q.unflatten(1, (keys.shape[1], -1)) @ keys.mT).float() * (scale * k_scale)
      filled = torch.arange(keys.shape[2], device=q.device) < lengths.view(-1, 1, 1, 1)
      lse = torch.where(filled, scores, -torch.inf).logsumexp(-1, keepdim=True)
      weights = torch.where(filled, scores - lse, -torch.inf).exp().to(q.dtype)
      return (weights @ values * v_scale).flatten(1, 2), lse.flatten(1)
