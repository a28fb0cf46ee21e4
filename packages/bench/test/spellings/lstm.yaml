name: lstm
types:
  T: [f32, bf16]
inputs:
  x: T[S, B, 4 * H]
  w: T[4 * H, H]
outputs:
  h: T[S, B, H]
compute: |
  g[t, b, n] = x[t, b, n] + (sum(h[t - 1, b, k] * w[n, k] for k in range(H)) if t > 0 else 0)
  c[t, b, j] = sigmoid(g[t, b, j]) * tanh(g[t, b, 2 * H + j]) + (sigmoid(g[t, b, H + j]) * c[t - 1, b, j] if t > 0 else 0)
  h[t, b, j] = sigmoid(g[t, b, 3 * H + j]) * tanh(c[t, b, j])
samplers:
  w: normal(0, 0.05)
