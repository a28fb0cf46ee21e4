name: implicit_heat
summary: Each step of time sweeps up, then down.
inputs:
  start: f32[N]
params:
  steps: i64 = 3
requires:
  - steps >= 0
outputs:
  u: f32[steps, N]
  heat: f32[steps]
compute: |
  before[t, i] = u[t - 1, i] - heat[t - 1] / 8 if t > 0 else start[i]
  sweep[t, i] = (before[t, i] + (sweep[t, i - 1] if i > 0 else 0)) / 3
  u[t, i] = sweep[t, i] + (u[t, i + 1] / 3 if i + 1 < N else 0)
  heat[t] = sum(u[t, i] for i in range(N)) / max(N, 1)
