name: top_p
inputs:
  logits: f32[B, V]
params:
  p: f32 = 0.83
outputs:
  kept: f32[B, V]
samplers:
  logits: spread(-3, 3)
compute: |
  probs = softmax(logits)
  order[b, r] = argsort((logits[b, v] for v in range(V)), descending=true)[r]
  before[b, r] = sum(probs[b, order[b, j]] for j in range(r))
  kept[b, v] = -inf
  kept[b, order[b, r]] = (logits[b, order[b, r]] for b in range(B) for r in range(V) if before[b, r] < p)
