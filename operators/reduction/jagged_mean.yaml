name: jagged_mean
summary: The mean of each run of rows between two offsets; an empty run gives zeros.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[S, D]
  starts: i32[B + 1]
outputs:
  y: T[B, D]
compute: |
  y[b, d] = sum(x[s, d] for s in range(starts[b], starts[b + 1])) / max(starts[b + 1] - starts[b], 1)
samplers:
  starts: offsets(S)
workloads:
  - {device: cpu, sizes: {S: 65536, D: 128, B: 1024}}
  - {device: gpu, sizes: {S: 1048576, D: 128, B: 16384}}
reference: |
  import torch
  import torch.nn.functional as F

  def reference(x, starts):
      rows = torch.arange(len(x), dtype=starts.dtype, device=x.device)
      return F.embedding_bag(rows, x, starts, mode="mean", include_last_offset=True)

  def peer_segment_reduce(x, starts):
      return lambda: torch.segment_reduce(x, "mean", offsets=starts, unsafe=True, initial=0)
