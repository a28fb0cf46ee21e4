name: segment_softmax
types:
  T: [f32, bf16]
inputs:
  s: i64[M]
  x: T[M]
  n: T[G]
outputs:
  y: T[M]
compute: |
  t[g] = max(x[m] for m in range(M) if s[m] == g)
  e[m] = exp(x[m] - t[s[m]])
  z[g] = sum(e[m] for m in range(M) if s[m] == g)
  y[m] = e[m] / z[s[m]]
samplers:
  s: integers(0, G)
