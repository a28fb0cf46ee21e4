name: dynamic_int8_linear
types:
  T: [f32, bf16]
inputs:
  x: T[M, K]
  w: i8[N, K]
  s: T[N]
outputs:
  y: T[M, N]
compute: |
  a[m] = max(abs(x[m, k]) for k in range(K)) / 127
  q[m, k] = i8(round(x[m, k] / a[m]))
  y[m, n] = a[m] * s[n] * sum(q[m, k] * w[n, k] for k in range(K))
