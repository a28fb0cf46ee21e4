name: clipped_sgd
types:
  T: [bf16, f32]
inputs:
  grad: T[*M, N]
inouts:
  weight: T[*M, N]
  momentum: f32[*M, N]
  steps: i64[]
params:
  rate: f32 = 0.1
  most: f32 = 1
compute: |
  norm = sqrt(sum(grad[m, n] ** 2 for m in range(M) for n in range(N)))
  steps = steps + 1
  momentum[m, n] = 0.9 * momentum[m, n] + grad[m, n] * min(1, most / (norm + 1e-6))
  weight[m, n] = weight[m, n] - rate * min(1, new(steps) / 10) * new(momentum)[m, n]
