name: gated_rnn
types:
  T: [bf16]
inputs:
  a: T[B, S, D]
  x: T[B, S, D]
outputs:
  y: T[B, S, D]
compute: |
  h[b, t, d] = sigmoid(a[b, t, d]) * (h[b, t - 1, d] if t > 0 else 0) + (1 - sigmoid(a[b, t, d])) * x[b, t, d]
  y[b, t, d] = h[b, t, d]
