name: rwkv
inputs:
  k: f32[B, L, C]
  v: f32[B, L, C]
  w: f32[C]
outputs:
  y: f32[B, L, C]
compute: |
  p[b, t, c] = max(p[b, t - 1, c] - abs(w[c]), k[b, t, c]) if t > 0 else k[b, t, c]
  e[b, t, c] = exp(p[b, t - 1, c] - abs(w[c]) - p[b, t, c])
  a[b, t, c] = exp(k[b, t, c] - p[b, t, c]) * v[b, t, c] + (e[b, t, c] * a[b, t - 1, c] if t > 0 else 0)
  d[b, t, c] = exp(k[b, t, c] - p[b, t, c]) + (e[b, t, c] * d[b, t - 1, c] if t > 0 else 0)
  y[b, t, c] = a[b, t, c] / d[b, t, c]
