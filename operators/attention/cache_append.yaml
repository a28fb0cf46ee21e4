name: cache_append
summary: Stores new keys and values in their slots of a paged cache; a negative slot is skipped.
types:
  T: [bf16, f16, f32]
inouts:
  k_cache: T[Pages, P, G, D]
  v_cache: T[Pages, P, G, D]
inputs:
  k: T[S, G, D]
  v: T[S, G, D]
  slots: i64[S]
compute: |
  k_cache[slots[s] // P, slots[s] % P, g, d] = (
      k[s, g, d] for s in range(S) for g in range(G) for d in range(D) if slots[s] >= 0)
  v_cache[slots[s] // P, slots[s] % P, g, d] = (
      v[s, g, d] for s in range(S) for g in range(G) for d in range(D) if slots[s] >= 0)
samplers:
  slots: distinct(0, Pages * P, special=-1, share=0.1)
workloads:
  - {device: cpu, sizes: {S: 2048, G: 8, D: 128, P: 16, Pages: 512}}
  - {device: gpu, sizes: {S: 4096, G: 8, D: 128, P: 16, Pages: 4096}}
reference: |
  import torch

  def reference(k_cache, v_cache, k, v, slots):
      # A skipped token repeats a stored one, or the cache's own first row, so that no shape depends on the data.
      stored = slots >= 0
      tokens = torch.where(stored, torch.arange(len(slots), device=slots.device), stored.int().argmax())
      targets = slots[tokens].clamp(min=0)
      for cache, rows in ((k_cache, k), (v_cache, v)):
          flat = cache.view(-1, *rows.shape[1:])
          flat[targets] = torch.where(stored.any(), rows[tokens], flat[0])

  def peer_masked(k_cache, v_cache, k, v, slots):
      def run():
          tokens = (slots >= 0).nonzero().squeeze(1)
          for cache, rows in ((k_cache, k), (v_cache, v)):
              cache.flatten(0, 1).index_copy_(0, slots[tokens], rows.index_select(0, tokens))
      return run
