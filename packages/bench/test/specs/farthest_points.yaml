name: farthest_points
inputs:
  p: f32[B, N, 3]
params:
  count: i64 = 4
requires:
  - N > 0 and count >= 0
outputs:
  chosen: i64[B, count]
compute: |
  gap[b, s, n] = min(gap[b, s - 1, n] if s > 0 else inf, sum((p[b, n, c] - p[b, chosen[b, s], c]) ** 2 for c in range(3)))
  chosen[b, s] = argmax(gap[b, s - 1, n] for n in range(N)) if s > 0 else 0
