name: returns
inputs:
  reward: f32[B, S]
  done: bool[B, S]
outputs:
  g: f32[B, S]
compute: |
  g[b, t] = reward[b, t] + (0.99 * g[b, t + 1] if t + 1 < S and not done[b, t] else 0)
