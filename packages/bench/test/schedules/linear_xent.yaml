name: linear_xent
types:
  T: [bf16]
inputs:
  x: T[M, K]
  w: T[V, K]
  labels: i64[M]
outputs:
  loss: f32[M]
compute: |
  z[m, v] = sum(x[m, k] * w[v, k] for k in range(K))
  top[m] = max(z[m, v] for v in range(V))
  loss[m] = top[m] + log(sum(exp(z[m, v] - top[m]) for v in range(V))) - z[m, labels[m]]
