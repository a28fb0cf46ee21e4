name: smoothed_loss
types:
  T: [f32]
inputs:
  x: T[M, V]
  t: i64[M]
outputs:
  y: f32[M]
compute: |
  top[m] = max(x[m, v] for v in range(V))
  lse[m] = top[m] + log(sum(exp(x[m, v] - top[m]) for v in range(V)))
  y[m] = lse[m] - 0.9 * x[m, t[m]] - 0.1 * sum(x[m, v] for v in range(V)) / V
samplers:
  t: integers(0, V)
workloads:
  - {device: cpu, sizes: {M: 100, V: 30522}}
reference: |
  import torch.nn.functional as F

  def reference(x, t):
      return F.cross_entropy(x, t, reduction='none', label_smoothing=0.1)
