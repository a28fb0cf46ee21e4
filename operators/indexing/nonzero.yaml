name: nonzero
summary: Lists the columns of each row that are not zero, padded with -1, and counts them.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[M, N]
outputs:
  columns: i32[M, N]
  counts: i32[M]
compute: |
  counts[m] = sum(x[m, n] != 0 for n in range(N))
  before[m, n] = sum(x[m, j] != 0 for j in range(n))
  columns[m, r] = -1
  columns[m, before[m, n]] = (n for m in range(M) for n in range(N) if x[m, n] != 0)
samplers:
  x: normal(0, 1, special=0, share=0.5)
workloads:
  - {device: cpu, sizes: {M: 512, N: 4096}}
  - {device: gpu, sizes: {M: 4096, N: 4096}}
reference: |
  import torch

  def reference(x):
      rows, width = x.shape
      kept = x != 0
      places = kept.cumsum(1) * kept  # counted from 1, so that every zero lands in a spare first column
      padded = torch.full((rows, width + 1), -1, dtype=torch.int32, device=x.device)
      padded.scatter_(1, places, torch.arange(width, dtype=torch.int32, device=x.device).expand(rows, width))
      return padded[:, 1:], kept.sum(1, dtype=torch.int32)
