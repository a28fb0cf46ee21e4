name: quantised_conv
types:
  T: [f32, bf16]
inputs:
  x: u8[B, H + 2, W + 2, C]
  w: i8[K, 3, 3, C]
  s: T[K]
  z: i32[]
outputs:
  y: T[B, H, W, K]
compute: |
  y[b, i, j, f] = s[f] * sum((x[b, i + r, j + t, c] - z) * w[f, r, t, c] for r in range(3) for t in range(3) for c in range(C))
samplers:
  z: integers(0, 256)
