name: nms
inputs:
  boxes: f32[N, 4]
  scores: f32[N]
params:
  threshold: f32 = 0.3
outputs:
  keep: bool[N]
samplers:
  boxes: integers(column // 2 * 4, column // 2 * 4 + 4)
compute: |
  order[r] = argsort((scores[i] for i in range(N)), descending=true)[r]
  box[r, c] = boxes[order[r], c]
  area[r] = (box[r, 2] - box[r, 0]) * (box[r, 3] - box[r, 1])
  side[r, q, c] = max(min(box[r, c + 2], box[q, c + 2]) - max(box[r, c], box[q, c]), 0)
  both[r, q] = side[r, q, 0] * side[r, q, 1]
  kept[r] = not any(kept[q] and both[r, q] > threshold * (area[r] + area[q] - both[r, q]) for q in range(r))
  keep[order[r]] = (kept[r] for r in range(N))
