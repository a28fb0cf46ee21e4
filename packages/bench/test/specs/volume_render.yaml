name: volume_render
inputs:
  density: f32[R, S]
  colour: f32[R, S, 3]
outputs:
  pixel: f32[R, 3]
  peak: f32[R, S]
samplers:
  density: uniform(0, 0.5)
compute: |
  alpha[r, s] = 1 - exp(-density[r, s])
  weight[r, s] = alpha[r, s] * prod(1 - alpha[r, j] for j in range(s))
  pixel[r, c] = sum(weight[r, s] * colour[r, s, c] for s in range(S))
  top[r, s] = max(density[r, j] for j in range(s + 1))
  peak[r, s] = top[r, s] + log(sum(exp(density[r, j] - top[r, s]) for j in range(s + 1)))
