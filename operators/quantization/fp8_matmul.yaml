name: fp8_matmul
summary: A product of 8-bit float matrices in which each run of 32 along K has a power-of-two scale.
inputs:
  a: f8e4m3[M, 32 * G]
  a_scales: u8[M, G]
  b: f8e4m3[N, 32 * G]
  b_scales: u8[N, G]
outputs:
  c: bf16[M, N]
compute: |
  left[m, k] = a[m, k] * exp2(a_scales[m, k // 32] - 127)
  right[n, k] = b[n, k] * exp2(b_scales[n, k // 32] - 127)
  c[m, n] = sum(left[m, k] * right[n, k] for k in range(32 * G))
samplers:
  a: normal(0, 64)
  b: normal(0, 64)
  a_scales: integers(118, 123)
  b_scales: integers(118, 123)
workloads:
  - {device: cpu, sizes: {M: 512, N: 1024, G: 32}}
  - {device: gpu, sizes: {M: 4096, N: 4096, G: 128}}
reference: |
  import torch

  def decoded(codes, scales):
      dtype = torch.bfloat16 if codes.is_cuda else torch.float32  # both hold every value exactly
      factors = torch.exp2(scales.float() - 127).to(dtype)
      return (codes.to(dtype).unflatten(1, (-1, 32)) * factors.unsqueeze(2)).flatten(1)

  def reference(a, a_scales, b, b_scales):
      return (decoded(a, a_scales) @ decoded(b, b_scales).T).bfloat16()
