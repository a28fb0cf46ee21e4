name: rotate_by_quaternion
types:
  T: [f32, bf16]
inputs:
  q: T[N, 4]
  v: T[N, 3]
outputs:
  y: T[N, 3]
compute: |
  t[n, i] = 2 * (q[n, 1 + (i + 1) % 3] * v[n, (i + 2) % 3] - q[n, 1 + (i + 2) % 3] * v[n, (i + 1) % 3])
  y[n, i] = v[n, i] + q[n, 0] * t[n, i] + q[n, 1 + (i + 1) % 3] * t[n, (i + 2) % 3] - q[n, 1 + (i + 2) % 3] * t[n, (i + 1) % 3]
