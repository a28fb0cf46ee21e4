name: complex_matmul
types:
  T: [f32, bf16]
inputs:
  a: T[M, K, 2]
  b: T[K, N, 2]
outputs:
  y: T[M, N, 2]
compute: |
  y[m, n, c] = sum(a[m, k, 0] * b[k, n, c] + a[m, k, 1] * b[k, n, 1 - c] * (2 * c - 1) for k in range(K))
