name: row_totals
summary: A member of a two-index recurrence that has only the first index.
inputs:
  x: f32[B, M, N]
outputs:
  d: f32[B, M, N]
compute: |
  peak[b, i] = max(d[b, i, j] for j in range(N))
  d[b, i, j] = x[b, i, j] + (d[b, i, j - 1] / 2 if j > 0 else 0) - (peak[b, i - 1] / 4 if i > 0 else 0)
