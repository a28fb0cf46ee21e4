name: lion
inouts:
  weight: f32[N]
  mean: f32[N]
inputs:
  grad: f32[N]
compute: |
  blend[i] = 0.9 * mean[i] + 0.1 * grad[i]
  weight[i] = weight[i] * 0.9999 - 1e-4 * (1 if blend[i] > 0 else -1 if blend[i] < 0 else 0)
  mean[i] = 0.99 * mean[i] + 0.01 * grad[i]
workloads:
  - {device: cpu, sizes: {N: 2000003}}
reference: |
  def reference(weight, mean, grad):
      weight.mul_(0.9999).sub_(mean.lerp(grad, 0.1).sign_(), alpha=1e-4)
      mean.lerp_(grad, 0.01)
