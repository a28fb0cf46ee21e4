name: newton_schulz
types:
  T: [f32, bf16]
inputs:
  x: T[N, N]
outputs:
  y: T[N, N]
compute: |
  a[t, i, j] = sum(z[t, i, k] * z[t, j, k] for k in range(N))
  z[t, i, j] = x[i, j] / N if t == 0 else 1.5 * z[t - 1, i, j] - 0.5 * sum(a[t - 1, i, k] * z[t - 1, k, j] for k in range(N))
  y[i, j] = z[5, i, j]
