name: calls_in_turn
summary: An inout, an output, a local and a result, each updated by calls and writes.
inouts:
  table: f32[P, D]
inputs:
  rows: i32[S]
  x: f32[S, D]
outputs:
  fresh: f32[P, D]
  total: f32[P]
locals:
  spare: f32[P, D]
compute: |
  first = bump_rows(table, rows, x)
  table[p, d] += (first[p] for p in range(P) for d in range(D))
  second = bump_rows(table, rows, x)
  third = bump_rows(fresh, rows, x)
  spare[p, d] = table[p, d] + (spare[p - 1, d] / 2 if p > 0 else 0)
  fourth = bump_rows(spare, rows, x)
  shares = softmax(spare)
  fifth = bump_rows(shares, rows, x)
  total[p] = second[p] + third[p] + fourth[p] + fifth[p] + sum(shares[p, d] for d in range(D))
