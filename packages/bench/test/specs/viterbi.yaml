name: viterbi
summary: The likeliest path of a hidden Markov model, traced back from its end.
inputs:
  emit: f32[B, L, S]
  move: f32[S, S]
outputs:
  path: i64[B, L]
samplers:
  emit: spread(-4, 4)
compute: |
  score[b, t, s] = emit[b, t, s] + (max(score[b, t - 1, p] + move[p, s] for p in range(S)) if t > 0 else 0)
  back[b, t, s] = argmax(score[b, t - 1, p] + move[p, s] for p in range(S))
  path[b, t] = argmax(score[b, t, s] for s in range(S)) if t == L - 1 else back[b, t + 1, path[b, t + 1]]
requires:
  - S > 0
