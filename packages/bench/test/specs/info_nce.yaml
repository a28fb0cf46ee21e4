name: info_nce
types:
  T: [bf16, f32]
inputs:
  a: T[N, D]
  b: T[N, D]
outputs:
  loss: f32[]
compute: |
  s[i, j] = sum(a[i, d] * b[j, d] for d in range(D)) / max(D, 1)
  row_top[i] = max(s[i, j] for j in range(N))
  column_top[j] = max(s[i, j] for i in range(N))
  rows[i] = row_top[i] + log(sum(exp(s[i, j] - row_top[i]) for j in range(N)))
  columns[j] = column_top[j] + log(sum(exp(s[i, j] - column_top[j]) for i in range(N)))
  loss = sum(rows[i] + columns[i] - 2 * s[i, i] + 1 for i in range(N)) / (2 * max(N, 1))
