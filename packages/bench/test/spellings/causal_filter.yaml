name: causal_filter
types:
  T: [f32, bf16]
inputs:
  x: T[B, L]
  w: T[R]
outputs:
  y: T[B, L]
compute: |
  y[b, t] = sum(x[b, l] * w[t - l] for l in range(L) if 0 <= t - l < R)
