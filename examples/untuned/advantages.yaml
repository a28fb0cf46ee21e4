name: advantages
summary: Generalised advantage estimates, which restart where an episode ends.
types:
  T: [f32, bf16]
inputs:
  reward: T[S, B]
  value: T[S + 1, B]
  done: bool[S, B]
outputs:
  y: T[S, B]
compute: |
  alive[t, b] = 0 if done[t, b] else 0.99
  delta[t, b] = reward[t, b] + alive[t, b] * value[t + 1, b] - value[t, b]
  y[t, b] = delta[t, b] + (0.95 * alive[t, b] * y[t + 1, b] if t < S - 1 else 0)
workloads:
  - {device: cpu, sizes: {S: 24, B: 20000}}
reference: |
  import torch

  def reference(reward, value, done):
      alive = 0.99 * ~done
      delta = reward + alive * value[1:] - value[:-1]
      steps = [torch.zeros_like(value[0])]
      for t in reversed(range(len(reward))):
          steps.append(delta[t] + 0.95 * alive[t] * steps[-1])
      return torch.stack(steps[::-1])[:-1]
