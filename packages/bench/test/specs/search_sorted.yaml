name: search_sorted
inputs:
  edges: i32[N]
  x: i32[M]
outputs:
  at: i64[M]
samplers:
  edges: offsets(40)
  x: integers(-2, 44)
compute: |
  middle[m, s] = (low[m, s] + high[m, s]) // 2
  right[m, s] = low[m, s] < high[m, s] and edges[middle[m, s]] < x[m]
  low[m, s] = 0 if s == 0 else middle[m, s - 1] + 1 if right[m, s - 1] else low[m, s - 1]
  high[m, s] = N if s == 0 else high[m, s - 1] if right[m, s - 1] else middle[m, s - 1]
  at[m] = low[m, 20]
