name: dice_loss
summary: One minus the overlap of each class's probabilities with its labelled pixels.
types:
  T: [f32, bf16]
inputs:
  logits: T[B, C, S]
  labels: i64[B, S]
outputs:
  y: f32[B, C]
compute: |
  top[b, s] = max(logits[b, c, s] for c in range(C))
  e[b, c, s] = exp(logits[b, c, s] - top[b, s])
  p[b, c, s] = e[b, c, s] / sum(e[b, j, s] for j in range(C))
  hit[b, c, s] = 1 if labels[b, s] == c else 0
  y[b, c] = 1 - (2 * sum(p[b, c, s] * hit[b, c, s] for s in range(S)) + 1) / (sum(p[b, c, s] + hit[b, c, s] for s in range(S)) + 1)
samplers:
  labels: integers(0, C)
workloads:
  - {device: cpu, sizes: {B: 4, C: 19, S: 25000}}
reference: |
  import torch

  def reference(logits, labels):
      p = logits.softmax(1)
      hit = labels[:, None] == torch.arange(logits.shape[1], device=logits.device)[:, None]
      return 1 - (2 * (p * hit).sum(2) + 1) / ((p + hit).sum(2) + 1)
