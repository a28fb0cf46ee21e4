name: bellman
inputs:
  w: f32[E]
  s: i32[E]
  t: i32[E]
  d0: f32[N]
outputs:
  y: f32[N]
compute: |
  d[k, n] = d0[n] if k == 0 else min(d[k - 1, n], min(d[k - 1, s[e]] + abs(w[e]) for e in range(E) if t[e] == n))
  y[n] = d[3, n]
