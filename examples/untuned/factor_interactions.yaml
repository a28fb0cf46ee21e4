name: factor_interactions
summary: The pairwise term of a factorisation machine, over looked-up fields.
types:
  T: [f32, bf16]
inputs:
  table: T[V, D]
  ids: i64[B, K]
outputs:
  y: f32[B]
compute: |
  total[b, d] = sum(table[ids[b, k], d] for k in range(K))
  squares[b, d] = sum(table[ids[b, k], d] ** 2 for k in range(K))
  y[b] = sum(total[b, d] ** 2 - squares[b, d] for d in range(D)) / 2
samplers:
  ids: integers(0, V)
workloads:
  - {device: cpu, sizes: {V: 50000, D: 24, B: 3000, K: 39}}
reference: |
  def reference(table, ids):
      rows = table[ids]
      return (rows.sum(1).square() - rows.square().sum(1)).sum(1) / 2
