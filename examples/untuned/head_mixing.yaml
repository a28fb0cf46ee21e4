name: head_mixing
types:
  T: [f32]
inputs:
  x: T[B, H, D]
  w: T[H, E, D]
  r: T[B, H, E]
outputs:
  y: T[B, H, E]
compute: |
  y[b, h, e] = r[b, h, e] + max(sum(x[b, h, d] * w[h, e, d] for d in range(D)), 0) ** 2
workloads:
  - {device: cpu, sizes: {B: 200, H: 40, D: 56, E: 72}}
reference: |
  import torch

  def reference(x, w, r):
      return r + torch.einsum('bhd,hed->bhe', x, w).relu().square()
