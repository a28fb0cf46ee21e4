name: filter_response_norm
summary: Divides each plane by its root mean square, then applies a threshold of its channel.
types:
  T: [f32, bf16]
inputs:
  x: T[B, C, S]
  gain: T[C]
  floor: T[C]
outputs:
  y: T[B, C, S]
compute: |
  power[b, c] = sum(x[b, c, s] ** 2 for s in range(S)) / S
  y[b, c, s] = max(gain[c] * x[b, c, s] * rsqrt(power[b, c] + 1e-6), floor[c])
workloads:
  - {device: cpu, sizes: {B: 8, C: 120, S: 1444}}
reference: |
  def reference(x, gain, floor):
      power = x.square().mean(2, keepdim=True)
      return (gain[:, None] * x * (power + 1e-6).rsqrt()).maximum(floor[:, None])
