name: packed_decode
summary: Paged attention over vLLM's cache, with keys as [Pages, G, D // 8, P, 8] and values as [Pages, G, D, P].
types:
  T: [bf16, f16, f32]
inputs:
  q: T[B, H, D]
  k_cache: T[Pages, P, G, D]
  v_cache: T[Pages, P, G, D]
  table: i32[B, Slots]
  lengths: i32[B]
outputs:
  out: T[B, H, D]
layouts:
  k_cache: (Pages,P,G,(8,?)):(1E0,1E3,1E1,(1E4,1E2))
  v_cache: (Pages,P,G,D):(1E0,1E3,1E1,1E2)
requires:
  - H % G == 0
compute: |
  out = paged_decode(q, k_cache, v_cache, table, lengths)
samplers:
  table: integers(0, Pages)
  lengths: integers(0, Slots * P + 1)
workloads:
  - {device: cpu, sizes: {B: 8, H: 32, G: 8, D: 128, P: 16, Slots: 64, Pages: 512}}
  - {device: gpu, sizes: {B: 64, H: 32, G: 8, D: 128, P: 16, Slots: 256, Pages: 16384}}
