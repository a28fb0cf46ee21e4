name: int8_matmul
summary: A linear layer on 8-bit integers, with a 32-bit bias and result.
inputs:
  x: i8[M, K]
  weight: i8[N, K]
  bias: i32[N] = 0
outputs:
  y: i32[M, N]
compute: |
  y[m, n] = sum(x[m, k] * weight[n, k] for k in range(K)) + bias[n]
samplers:
  x: integers(-128, 128)
  weight: integers(-128, 128)
  bias: integers(-100000, 100000)
workloads:
  - {device: cpu, sizes: {M: 1024, K: 1024, N: 1024}}
  - {device: gpu, sizes: {M: 4096, K: 4096, N: 4096}}
reference: |
  import torch

  def biased(y, bias):
      return y if bias is None else y.add_(bias)

  def reference(x, weight, bias):
      if x.is_cuda and len(x) > 16 and weight.shape[0] % 8 == 0 and weight.shape[1] % 8 == 0:
          return biased(torch._int_mm(x, weight.T), bias)
      exact = torch.float32 if x.shape[1] <= 1024 else torch.float64  # no sum passes the type's whole numbers
      return biased((x.to(exact) @ weight.to(exact).T).int(), bias)

  def peer_int_mm(x, weight, bias):
      return None if x.is_cuda else lambda: biased(torch._int_mm(x, weight.T), bias)
