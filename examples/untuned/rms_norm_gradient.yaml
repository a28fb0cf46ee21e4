name: rms_norm_gradient
types:
  T: [f32]
inputs:
  x: T[M, N]
  dy: T[M, N]
  w: T[N]
outputs:
  dx: T[M, N]
  dw: T[N]
compute: |
  r[m] = rsqrt(sum(x[m, n] ** 2 for n in range(N)) / N + 1e-6)
  c[m] = sum(dy[m, n] * w[n] * x[m, n] for n in range(N)) / N
  dx[m, n] = r[m] * (dy[m, n] * w[n] - x[m, n] * r[m] ** 2 * c[m])
  dw[n] = sum(dy[m, n] * x[m, n] * r[m] for m in range(M))
workloads:
  - {device: cpu, sizes: {M: 1000, N: 1280}}
reference: |
  def reference(x, dy, w):
      r = (x.square().mean(1, keepdim=True) + 1e-6).rsqrt()
      g = dy * w
      return r * (g - x * r * r * (g * x).mean(1, keepdim=True)), (dy * x * r).sum(0)
