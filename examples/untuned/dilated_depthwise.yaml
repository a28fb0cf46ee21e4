name: dilated_depthwise
types:
  T: [f32]
inputs:
  x: T[B, L, C]
  w: T[R, C]
outputs:
  y: T[B, L - 2 * (R - 1), C]
compute: |
  z[b, t, c] = sum(x[b, t + 2 * r, c] * w[r, c] for r in range(R))
  y[b, t, c] = z[b, t, c] * sigmoid(z[b, t, c])
workloads:
  - {device: cpu, sizes: {B: 4, L: 750, C: 400, R: 15}}
reference: |
  import torch.nn.functional as F

  def reference(x, w):
      return F.silu(F.conv1d(x.mT, w.T[:, None], dilation=2, groups=x.shape[2])).mT
