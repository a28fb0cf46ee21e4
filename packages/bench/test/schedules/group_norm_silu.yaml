name: group_norm_silu
types:
  T: [bf16]
inputs:
  x: T[B, C, H, W]
  weight: T[C]
  bias: T[C]
params:
  groups: i64
outputs:
  y: T[B, C, H, W]
requires:
  - groups > 0
  - C % groups == 0
compute: |
  Per = C // groups
  mean[b, g] = sum(x[b, g * Per + c, h, w] for c in range(Per) for h in range(H) for w in range(W)) / (Per * H * W)
  var[b, g] = sum((x[b, g * Per + c, h, w] - mean[b, g]) ** 2 for c in range(Per) for h in range(H) for w in range(W)) / (Per * H * W)
  z[b, c, h, w] = (x[b, c, h, w] - mean[b, c // Per]) * rsqrt(var[b, c // Per] + 1e-5) * weight[c] + bias[c]
  y[b, c, h, w] = z[b, c, h, w] * sigmoid(z[b, c, h, w])
