name: upsampling_conv
summary: A convolution of a signal whose samples are each repeated twice.
types:
  T: [f32, bf16]
inputs:
  x: T[B, L, C]
  w: T[F, 3, C]
outputs:
  y: T[B, 2 * L, F]
compute: |
  wide[b, t, c] = x[b, t // 2, c] if 0 <= t < 2 * L else 0
  y[b, t, f] = sum(wide[b, t + r - 1, c] * w[f, r, c] for r in range(3) for c in range(C))
workloads:
  - {device: cpu, sizes: {B: 3, L: 700, C: 96, F: 96}}
reference: |
  import torch.nn.functional as F

  def reference(x, w):
      return F.conv1d(x.repeat_interleave(2, 1).mT, w.mT, padding=1).mT.contiguous()
