name: channel_attention
summary: Attention between channels, whose scores are summed over positions.
types:
  T: [f32, bf16]
inputs:
  q: T[H, D, S]
  k: T[H, D, S]
  v: T[H, D, S]
outputs:
  y: T[H, D, S]
compute: |
  score[h, i, j] = sum(q[h, i, s] * k[h, j, s] for s in range(S)) / S
  top[h, i] = max(score[h, i, j] for j in range(D))
  e[h, i, j] = exp(score[h, i, j] - top[h, i])
  y[h, i, s] = sum(e[h, i, j] * v[h, j, s] for j in range(D)) / sum(e[h, i, j] for j in range(D))
workloads:
  - {device: cpu, sizes: {H: 12, D: 48, S: 2500}}
reference: |
  def reference(q, k, v):
      return (q @ k.mT / q.shape[2]).softmax(2) @ v
