name: pack_signs
inputs:
  x: f32[M, N]
outputs:
  bits: u8[M, (N + 7) // 8]
  agree: i32[M, M]
  hash: u32[M]
compute: |
  bits[m, w] = sum((x[m, 8 * w + k] > 0) << k for k in range(8) if 8 * w + k < N)
  ones[v] = sum((v >> k) & 1 for k in range(8))
  agree[m, o] = N - sum(ones[bits[m, w] ^ bits[o, w]] for w in range((N + 7) // 8))
  fnv[m, w] = 2166136261 if w == 0 else u32((fnv[m, w - 1] ^ bits[m, w - 1]) * 16777619)
  hash[m] = fnv[m, (N + 7) // 8]
