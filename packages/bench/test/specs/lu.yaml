name: lu
inputs:
  a: f32[N, N]
outputs:
  l: f32[N, N]
  u: f32[N, N]
samplers:
  a: positive_definite()
compute: |
  u[i, j] = a[i, j] - sum(l[i, k] * u[k, j] for k in range(i)) if j >= i else 0
  l[i, j] = (a[i, j] - sum(l[i, k] * u[k, j] for k in range(j))) / u[j, j] if i > j else i == j
