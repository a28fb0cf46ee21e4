name: sparse_attention
types:
  T: [bf16]
inputs:
  q: T[B, H, S, D]
  k: T[B, H, S, D]
  v: T[B, H, S, D]
  layout: bool[H, (S + 7) // 8, (S + 7) // 8]
outputs:
  out: T[B, H, S, D]
compute: |
  s[b, h, m, n] = sum(q[b, h, m, d] * k[b, h, n, d] for d in range(D)) / sqrt(D)
  sees[b, h, m, n] = layout[h, m // 8, n // 8]
  top[b, h, m] = max(s[b, h, m, n] for n in range(S) if sees[b, h, m, n])
  w[b, h, m, n] = exp(s[b, h, m, n] - top[b, h, m])
  total[b, h, m] = sum(w[b, h, m, n] for n in range(S) if sees[b, h, m, n])
  out[b, h, m, d] = sum(w[b, h, m, n] / total[b, h, m] * v[b, h, n, d] for n in range(S) if sees[b, h, m, n])
