name: histogram
summary: Counts how often each value from 0 to bins - 1 occurs, and skips all others.
inputs:
  values: i32[*N]
params:
  bins: i64
outputs:
  counts: i32[bins]
compute: |
  counts[b] = sum(1 for i in range(N) if values[i] == b)
samplers:
  values: integers(-2, bins + 2)
  bins: integers(1, 70)
workloads:
  - {device: cpu, sizes: {N: 4194304}, params: {bins: 256}}
  - {device: gpu, sizes: {N: 8388608}, params: {bins: 256}}
reference: |
  import torch

  def reference(values, bins):
      return torch.bincount(values.flatten().clamp(-1, bins) + 1, minlength=bins + 2)[1:-1].int()

  def peer_histc(values, bins):
      def run():  # histc includes its upper edge, so one more bin is counted and dropped
          return torch.histc(values if values.is_cuda else values.float(), bins + 1, 0, bins + 1)[:-1].int()
      return run
