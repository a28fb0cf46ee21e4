name: tri_mul
types:
  T: [bf16]
inputs:
  a: T[N, N, C]
  b: T[N, N, C]
outputs:
  y: T[N, N, C]
compute: |
  y[i, j, c] = sum(a[i, k, c] * b[j, k, c] for k in range(N))
