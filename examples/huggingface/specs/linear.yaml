name: linear
summary: A linear layer with a row of weights for each output, as torch.nn.Linear has.
types:
  T: [f32, bf16]
inputs:
  x: T[*M, K]
  weight: T[N, K]
  bias: T[N] = 0
outputs:
  y: T[*M, N]
compute: |
  y[m, n] = sum(x[m, k] * weight[n, k] for k in range(K)) + bias[n]
