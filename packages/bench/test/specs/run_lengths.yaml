name: run_lengths
inputs:
  x: i32[N]
outputs:
  values: i32[N]
  lengths: i32[N]
  runs: i64[]
samplers:
  x: integers(0, 3)
compute: |
  starts[i] = i == 0 or x[i] != x[i - 1]
  run[i] = sum(starts[j] for j in range(i + 1)) - 1
  values[run[i]] = (x[i] for i in range(N) if starts[i])
  lengths[run[i]] += (1 for i in range(N))
  runs = run[N - 1] + 1 if N > 0 else 0
