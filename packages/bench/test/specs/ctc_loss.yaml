name: ctc_loss
inputs:
  logp: f32[B, L, V]
  targets: i32[B, U]
outputs:
  loss: f32[B]
requires:
  - U > 0
  - L >= 2 * U
samplers:
  targets: integers(1, V)
compute: |
  S = 2 * U + 1
  label[b, s] = targets[b, s // 2] if s % 2 == 1 else 0
  stay[b, t, s] = alpha[b, t - 1, s]
  step[b, t, s] = alpha[b, t - 1, s - 1] if s > 0 else -inf
  skip[b, t, s] = alpha[b, t - 1, s - 2] if s > 1 and label[b, s] != label[b, s - 2] else -inf
  top[b, t, s] = max(stay[b, t, s], step[b, t, s], skip[b, t, s])
  merged[b, t, s] = -inf if top[b, t, s] == -inf else top[b, t, s] + log(
      exp(stay[b, t, s] - top[b, t, s]) + exp(step[b, t, s] - top[b, t, s]) + exp(skip[b, t, s] - top[b, t, s]))
  alpha[b, t, s] = logp[b, t, label[b, s]] + (merged[b, t, s] if t > 0 else (0 if s < 2 else -inf))
  loss[b] = -log(exp(alpha[b, L - 1, S - 1]) + exp(alpha[b, L - 1, S - 2]))
