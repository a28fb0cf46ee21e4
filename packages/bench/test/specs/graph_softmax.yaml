name: graph_softmax
inputs:
  score: f32[E, H]
  source: i32[E]
  target: i32[E]
  x: f32[N, H, D]
outputs:
  y: f32[N, H, D]
compute: |
  top[n, h] = max(score[e, h] for e in range(E) if target[e] == n)
  w[e, h] = exp(score[e, h] - top[target[e], h])
  total[n, h] = sum(w[e, h] for e in range(E) if target[e] == n)
  y[target[e], h, d] += (w[e, h] / total[target[e], h] * x[source[e], h, d]
                         for e in range(E) for h in range(H) for d in range(D))
