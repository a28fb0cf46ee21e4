name: maxsim
types:
  T: [bf16]
inputs:
  q: T[B, M, D]
  docs: T[B, N, D]
outputs:
  y: f32[B]
compute: |
  y[b] = sum(max(sum(q[b, m, d] * docs[b, n, d] for d in range(D)) for n in range(N)) for m in range(M))
