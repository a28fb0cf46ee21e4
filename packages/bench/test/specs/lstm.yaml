name: lstm
inputs:
  x: f32[B, L, I]
  w: f32[4 * H, I]
  u: f32[4 * H, H]
  bias: f32[4 * H] = 0
outputs:
  h: f32[B, L, H]
samplers:
  u: uniform(-1 / H, 1 / H)
compute: |
  gate[b, t, g] = (bias[g] + sum(x[b, t, i] * w[g, i] for i in range(I))
                   + (sum(h[b, t - 1, k] * u[g, k] for k in range(H)) if t > 0 else 0))
  c[b, t, k] = (sigmoid(gate[b, t, H + k]) * (c[b, t - 1, k] if t > 0 else 0)
                + sigmoid(gate[b, t, k]) * tanh(gate[b, t, 2 * H + k]))
  h[b, t, k] = sigmoid(gate[b, t, 3 * H + k]) * tanh(c[b, t, k])
