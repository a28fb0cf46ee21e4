name: graph_attention
types:
  T: [f32, bf16]
inputs:
  starts: i32[M + 1]
  at: i32[Z]
  a: T[M]
  z: T[N]
  x: T[N, D]
outputs:
  y: T[M, D]
compute: |
  s[m, e] = max(a[m] + z[at[e]], 0.2 * (a[m] + z[at[e]]))
  top[m] = max(s[m, e] for e in range(starts[m], starts[m + 1]))
  p[m, e] = exp(s[m, e] - top[m])
  y[m, d] = sum(p[m, e] * x[at[e], d] for e in range(starts[m], starts[m + 1])) / max(sum(p[m, e] for e in range(starts[m], starts[m + 1])), 1e-9)
samplers:
  at: integers(0, N)
  starts: offsets(Z)
