name: gram_schmidt
inputs:
  a: f32[N, N]
outputs:
  q: f32[N, N]
samplers:
  a: positive_definite()
compute: |
  r[j, k] = sum(q[i, k] * a[i, j] for i in range(N))
  v[i, j] = a[i, j] - sum(r[j, k] * q[i, k] for k in range(j))
  length[j] = sqrt(sum(v[i, j] ** 2 for i in range(N)))
  q[i, j] = v[i, j] / length[j]
