name: token_mixing
summary: Gates each element by a linear mix of the tokens of its sequence.
types:
  T: [f32, bf16]
inputs:
  u: T[B, S, D]
  v: T[B, S, D]
  w: T[S, S]
  bias: T[S]
outputs:
  y: T[B, S, D]
compute: |
  y[b, i, d] = u[b, i, d] * (bias[i] + sum(w[i, j] * v[b, j, d] for j in range(S)))
workloads:
  - {device: cpu, sizes: {B: 6, S: 196, D: 600}}
reference: |
  def reference(u, v, w, bias):
      return u * (w @ v + bias[:, None])
