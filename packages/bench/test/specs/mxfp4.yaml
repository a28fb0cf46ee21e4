name: mxfp4
inputs:
  x: bf16[M, 32 * G]
outputs:
  q: u8[M, 16 * G]
  s: u8[M, G]
compute: |
  top[m, g] = max(abs(x[m, 32 * g + k]) for k in range(32))
  s[m, g] = max((bitcast(u32, f32(top[m, g])) >> 23) - 2, 1)
  v[m, k] = x[m, k] * bitcast(f32, u32((254 - s[m, k // 32]) << 23))
  code[m, k] = (v[m, k] < 0) * 8 + min(i64(round(abs(v[m, k]))), 7)
  q[m, j] = code[m, 2 * j] + (code[m, 2 * j + 1] << 4)
