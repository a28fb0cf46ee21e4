name: linear_by_columns
summary: A linear layer with a column of weights for each output, as GPT-2 has.
types:
  T: [f32, bf16]
inputs:
  x: T[*M, K]
  weight: T[K, N]
  bias: T[N]
outputs:
  y: T[*M, N]
compute: |
  y[m, n] = sum(x[m, k] * weight[k, n] for k in range(K)) + bias[n]
