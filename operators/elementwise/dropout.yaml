name: dropout
summary: Zeroes each value with probability p and scales up the rest; the seed fixes which.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[*N]
params:
  seed: i64
  p: f32 = 0.1
outputs:
  y: T[*N]
requires:
  - 0 <= p < 1
compute: |
  y[i] = x[i] / (1 - p) if uniform(seed, i) >= p else 0
samplers:
  seed: integers(-2 ** 52, 2 ** 52)
  p: uniform(0, 0.9)
workloads:
  - {device: cpu, sizes: {N: 2097152}, params: {seed: 2027}}
  - {device: gpu, sizes: {N: 33554432}, params: {seed: 2027}}
reference: |
  import torch
  import torch.nn.functional as F

  LOW = 0xFFFFFFFF

  def philox(seed, counters):
      """The four words of Philox4x32-10 for each counter, held in int64."""
      a, b, c, d = counters & LOW, counters >> 32, torch.zeros_like(counters), torch.zeros_like(counters)
      low_key, high_key = seed & LOW, seed >> 32 & LOW
      for _ in range(10):
          first, second = a * 0xD2511F53, c * 0xCD9E8D57
          a, b, c, d = second >> 32 & LOW ^ b ^ low_key, second & LOW, first >> 32 & LOW ^ d ^ high_key, first & LOW
          low_key, high_key = low_key + 0x9E3779B9 & LOW, high_key + 0xBB67AE85 & LOW
      return torch.stack((a, b, c, d), dim=1)

  def reference(x, seed, p):
      words = philox(seed, torch.arange((x.numel() + 3) // 4, device=x.device)).flatten()[:x.numel()]
      return torch.where((words >> 8).view(x.shape) * 2.0 ** -24 >= p, x / (1 - p), 0)

  def peer_native(x, seed, p):
      return lambda: F.dropout(x, p)

  peer_native.comparable = False  # the same work, on PyTorch's own random stream
