name: paged_prefill
summary: Packed runs of queries attend causally to a paged cache that holds each run's prefix, then its own keys.
types:
  T: [bf16, f16, f32]
inputs:
  q: T[S, H, D]
  k_cache: T[Pages, P, G, D]
  v_cache: T[Pages, P, G, D]
  table: i32[B, Slots]
  starts: i32[B + 1]
  prefixes: i32[B]
params:
  scale: f32 = 1 / sqrt(D)
outputs:
  out: T[S, H, D]
requires:
  - H % G == 0
compute: |
  key[b, h, n, d] = k_cache[table[b, n // P], n % P, h // (H // G), d]
  value[b, h, n, d] = v_cache[table[b, n // P], n % P, h // (H // G), d]
  seen[b, m] = prefixes[b] + m - starts[b] + 1
  s[b, h, m, n] = scale * sum(q[m, h, d] * key[b, h, n, d] for d in range(D))
  top[b, h, m] = max(s[b, h, m, n] for n in range(seen[b, m]))
  w[b, h, m, n] = exp(s[b, h, m, n] - top[b, h, m])
  total[b, h, m] = sum(w[b, h, m, n] for n in range(seen[b, m]))
  mix[b, h, m, d] = sum(w[b, h, m, n] * value[b, h, n, d] for n in range(seen[b, m]))
  out[m, h, d] = (mix[b, h, m, d] / total[b, h, m]
                  for b in range(B) for m in range(starts[b], starts[b + 1])
                  for h in range(H) for d in range(D))
samplers:
  table: integers(0, Pages)
  starts: offsets(S)
  prefixes: integers(0, Slots * P - S + 1)
workloads:
  - device: cpu
    sizes: {B: 2, S: 256, H: 8, G: 2, D: 128, P: 16, Slots: 72, Pages: 144}
    samplers: &even  # runs of one length, each of which fills its pages
      table: distinct(0, Pages)
      starts: constant(column * S // B)
      prefixes: constant(Slots * P - S // B)
  - {device: gpu, sizes: {B: 8, S: 4096, H: 32, G: 8, D: 128, P: 16, Slots: 288, Pages: 2304}, samplers: *even}
reference: |
  import itertools
  import torch
  import torch.nn.functional as F
  from torch.nn.attention.bias import causal_lower_right

  @torch.compiler.disable
  def reference(q, k_cache, v_cache, table, starts, prefixes, scale):
      out = torch.empty_like(q)
      for pages, (first, end), prefix in zip(table, itertools.pairwise(starts.tolist()), prefixes.tolist()):
          if end > first:
              length = prefix + end - first
              keys, values = (cache[pages].flatten(0, 1)[None, :length].transpose(1, 2) for cache in (k_cache, v_cache))
              out[first:end] = F.scaled_dot_product_attention(
                  q[None, first:end].transpose(1, 2), keys, values, causal_lower_right(end - first, length),
                  scale=scale, enable_gqa=True)[0].transpose(0, 1)
      return out
