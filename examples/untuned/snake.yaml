name: snake
summary: A periodic activation with a frequency for each channel.
types:
  T: [f32, bf16]
inputs:
  x: T[B, C, L]
  rate: T[C]
outputs:
  y: T[B, C, L]
compute: |
  y[b, c, t] = x[b, c, t] + sin(rate[c] * x[b, c, t]) ** 2 / rate[c]
samplers:
  rate: uniform(0.5, 2)
workloads:
  - {device: cpu, sizes: {B: 2, C: 96, L: 7500}}
reference: |
  def reference(x, rate):
      return x + (rate[:, None] * x).sin().square() / rate[:, None]
