name: w8_matmul
types:
  T: [bf16]
inputs:
  x: T[M, K]
  w: i8[N, K]
  scale: T[N]
outputs:
  y: T[M, N]
compute: |
  y[m, n] = sum(x[m, k] * (w[n, k] * scale[n]) for k in range(K))
