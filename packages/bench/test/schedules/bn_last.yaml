name: bn_last
types:
  T: [bf16]
inputs:
  x: T[M, N]
  weight: T[N]
  bias: T[N]
outputs:
  y: T[M, N]
compute: |
  mean[n] = sum(x[m, n] for m in range(M)) / M
  var[n] = sum((x[m, n] - mean[n]) ** 2 for m in range(M)) / M
  y[m, n] = (x[m, n] - mean[n]) * rsqrt(var[n] + 1e-5) * weight[n] + bias[n]
