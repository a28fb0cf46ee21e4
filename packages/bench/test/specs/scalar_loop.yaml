name: scalar_loop
inputs:
  x: f32[N]
  k: i32[]
outputs:
  y: f32[N]
compute: |
  h[s, i] = x[i] if s <= 0 else sin(h[s - 1, i]) + x[i]
  y[i] = h[min(k, 9), i]
