name: routed_experts
types:
  T: [f32, bf16]
inputs:
  x: T[M, D]
  e: i64[M, K]
  g: T[M, K]
  a: T[E, F, D]
  z: T[E, D, F]
outputs:
  y: T[M, D]
compute: |
  h[m, k, f] = max(sum(x[m, d] * a[e[m, k], f, d] for d in range(D)), 0)
  y[m, d] = sum(g[m, k] * h[m, k, f] * z[e[m, k], d, f] for k in range(K) for f in range(F))
samplers:
  e: integers(0, E)
