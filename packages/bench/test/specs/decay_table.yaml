name: decay_table
summary: One recurrence with no shape reads another that nothing bounds.
inputs:
  x: f32[B, 9]
outputs:
  y: f32[B, 9]
compute: |
  fade[k] = fade[k - 1] * 0.9 if k > 0 else 1
  h[b, t] = x[b, t] * fade[t] + (h[b, t - 1] / 2 if t > 0 else 0)
  y[b, t] = h[b, t]
