name: gelu_tanh
summary: GELU in its tanh form.
types:
  T: [f32, bf16]
inputs:
  x: T[*N]
outputs:
  y: T[*N]
compute: |
  y[i] = x[i] / 2 * (1 + tanh(sqrt(2 / pi) * (x[i] + 0.044715 * x[i] ** 3)))
