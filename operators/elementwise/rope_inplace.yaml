name: rope_inplace
summary: Rotary position embedding of queries and keys, in place.
types:
  T: [bf16, f16, f32]
inouts:
  q: T[S, H, 2 * D]
  k: T[S, G, 2 * D]
inputs:
  positions: i64[S]
  cosines: f32[P, D]
  sines: f32[P, D]
compute: |
  cosine[s, d] = cosines[positions[s], d % D]
  sine[s, d] = sines[positions[s], d % D]
  turned_q[s, h, d] = -q[s, h, d + D] if d < D else q[s, h, d - D]
  turned_k[s, g, d] = -k[s, g, d + D] if d < D else k[s, g, d - D]
  q[s, h, d] = q[s, h, d] * cosine[s, d] + turned_q[s, h, d] * sine[s, d]
  k[s, g, d] = k[s, g, d] * cosine[s, d] + turned_k[s, g, d] * sine[s, d]
samplers:
  positions: integers(0, P)
  cosines: uniform(-1, 1)
  sines: uniform(-1, 1)
workloads:
  - device: cpu
    sizes: {S: 512, H: 32, G: 8, D: 64, P: 1024}
    samplers: &rotations  # true rotations, so that repeated calls neither shrink nor grow the values
      cosines: constant(cos(column))
      sines: constant(sin(column))
  - {device: gpu, sizes: {S: 8192, H: 32, G: 8, D: 64, P: 32768}, samplers: *rotations}
reference: |
  import torch

  def reference(q, k, positions, cosines, sines):
      cos, sin = cosines[positions].unsqueeze(1), sines[positions].unsqueeze(1)
      for x in (q, k):
          real, imaginary = x.chunk(2, dim=-1)
          x.copy_(torch.cat((real * cos - imaginary * sin, real * sin + imaginary * cos), dim=-1))
