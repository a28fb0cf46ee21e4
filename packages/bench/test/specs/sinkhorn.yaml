name: sinkhorn
inputs:
  cost: f32[M, N]
params:
  rounds: i64 = 3
requires:
  - rounds > 0
outputs:
  plan: f32[M, N]
compute: |
  k[m, n] = exp(-cost[m, n])
  u[r, m] = 1 / sum(k[m, n] * (v[r - 1, n] if r > 0 else 1) for n in range(N))
  v[r, n] = 1 / sum(k[m, n] * u[r, m] for m in range(M))
  plan[m, n] = u[rounds - 1, m] * k[m, n] * v[rounds - 1, n]
