name: matrix_chain
inputs:
  p: i32[N + 1]
outputs:
  y: i64[]
requires:
  - N > 0
compute: |
  m[i, j] = 0 if i >= j else min(m[i, k] + m[k + 1, j] + p[i] * p[k + 1] * p[j + 1] for k in range(i, j))
  y = m[0, N - 1]
