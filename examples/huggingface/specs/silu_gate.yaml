name: silu_gate
summary: Gates one tensor by the SiLU of another.
types:
  T: [f32, bf16]
inputs:
  gate: T[*N]
  up: T[*N]
outputs:
  y: T[*N]
compute: |
  y[i] = gate[i] * sigmoid(gate[i]) * up[i]
