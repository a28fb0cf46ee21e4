name: floyd_warshall
inputs:
  edge: f32[N, N]
outputs:
  distance: f32[N, N]
samplers:
  edge: uniform(0, 9, special=inf, share=0.5)
compute: |
  d[k, i, j] = edge[i, j] if k == 0 else min(d[k - 1, i, j], d[k - 1, i, k - 1] + d[k - 1, k - 1, j])
  distance[i, j] = d[N, i, j]
