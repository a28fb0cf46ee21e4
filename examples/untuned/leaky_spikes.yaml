name: leaky_spikes
summary: Neurons that integrate their input, fire past a threshold, and then reset.
types:
  T: [f32, bf16]
inputs:
  current: T[S, N]
outputs:
  spikes: T[S, N]
compute: |
  level[t, n] = current[t, n] + (0.5 * level[t - 1, n] if t > 0 and level[t - 1, n] < 1 else 0)
  spikes[t, n] = 1 if level[t, n] >= 1 else 0
workloads:
  - {device: cpu, sizes: {S: 16, N: 70000}}
reference: |
  import torch

  def reference(current):
      level, spikes = torch.zeros_like(current[0]), []
      for step in current:
          level = step + 0.5 * level * (level < 1)
          spikes.append(level >= 1)
      return torch.stack(spikes).to(current.dtype)
