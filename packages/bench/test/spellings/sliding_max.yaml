name: sliding_max
types:
  T: [f32, bf16]
inputs:
  x: T[B, S]
outputs:
  y: T[B, S]
compute: |
  y[b, t] = max(x[b, j] for j in range(S) if t - 64 < j <= t)
