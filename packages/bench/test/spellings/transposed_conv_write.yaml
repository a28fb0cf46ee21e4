name: transposed_conv_write
types:
  T: [f32, bf16]
inputs:
  x: T[B, C, L]
  w: T[C, K, 4]
outputs:
  y: T[B, K, 2 * L + 2]
compute: |
  y[b, f, 2 * l + r] += (x[b, c, l] * w[c, f, r] for b in range(B) for f in range(K) for l in range(L) for c in range(C) for r in range(4))
