name: knapsack
inputs:
  weight: i32[N]
  value: i32[N]
params:
  room: i64 = 11
requires:
  - room >= 0
outputs:
  total: i64[]
samplers:
  weight: integers(0, 6)
compute: |
  best[i, w] = 0 if i == 0 else max(best[i - 1, w],
                                    best[i - 1, w - weight[i - 1]] + value[i - 1] if weight[i - 1] <= w else 0)
  total = best[N, room]
