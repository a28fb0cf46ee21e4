name: bump_rows
summary: A callee that updates its argument.
inouts:
  table: f32[P, D]
inputs:
  rows: i32[S]
  x: f32[S, D]
outputs:
  sizes: f32[P]
compute: |
  table[p, d] = table[p, d] / 2
  table[rows[s], d] += (x[s, d] for s in range(S) for d in range(D))
  sizes[p] = sum(abs(new(table)[p, d] - table[p, d]) for d in range(D))
