name: doc_attention
types:
  T: [bf16]
inputs:
  q: T[B, H, S, D]
  k: T[B, H, S, D]
  v: T[B, H, S, D]
  doc: i32[B, S]
outputs:
  out: T[B, H, S, D]
compute: |
  s[b, h, m, n] = sum(q[b, h, m, d] * k[b, h, n, d] for d in range(D)) / sqrt(D)
  sees[b, m, n] = n <= m and doc[b, m] == doc[b, n]
  top[b, h, m] = max(s[b, h, m, n] for n in range(S) if sees[b, m, n])
  w[b, h, m, n] = exp(s[b, h, m, n] - top[b, h, m])
  out[b, h, m, d] = sum(w[b, h, m, n] * v[b, h, n, d] for n in range(S) if sees[b, m, n]) / sum(w[b, h, m, n] for n in range(S) if sees[b, m, n])
