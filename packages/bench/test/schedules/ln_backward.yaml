name: ln_backward
types:
  T: [bf16]
inputs:
  dy: T[M, N]
  x: T[M, N]
  weight: T[N]
  mean: f32[M]
  rstd: f32[M]
outputs:
  dx: T[M, N]
  dw: f32[N]
  db: f32[N]
compute: |
  h[m, n] = (x[m, n] - mean[m]) * rstd[m]
  g[m, n] = dy[m, n] * weight[n]
  c1[m] = sum(h[m, n] * g[m, n] for n in range(N)) / N
  c2[m] = sum(g[m, n] for n in range(N)) / N
  dx[m, n] = (g[m, n] - h[m, n] * c1[m] - c2[m]) * rstd[m]
  dw[n] = sum(dy[m, n] * h[m, n] for m in range(M))
  db[n] = sum(dy[m, n] for m in range(M))
