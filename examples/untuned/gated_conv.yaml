name: gated_conv
summary: A causal convolution whose second half of filters gates the first.
types:
  T: [f32, bf16]
inputs:
  x: T[B, C, L]
  w: T[2 * F, C, R]
outputs:
  y: T[B, F, L]
requires:
  - R > 0
compute: |
  h[b, f, t] = sum(x[b, c, t - R + 1 + r] * w[f, c, r] for c in range(C) for r in range(R) if t - R + 1 + r >= 0)
  y[b, f, t] = tanh(h[b, f, t]) * sigmoid(h[b, F + f, t])
samplers:
  w: normal(0, 0.1)
workloads:
  - {device: cpu, sizes: {B: 2, C: 80, L: 1500, F: 80, R: 3}}
reference: |
  import torch.nn.functional as F

  def reference(x, w):
      signal, gate = F.conv1d(F.pad(x, (w.shape[2] - 1, 0)), w).chunk(2, 1)
      return signal.tanh() * gate.sigmoid()
