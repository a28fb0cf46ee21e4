name: multi_adamw
summary: One AdamW step over lists of tensors of any shapes, in place.
inouts:
  weights: f32[*N]
  means: f32[*N]
  powers: f32[*N]
inputs:
  grads: f32[*N]
params:
  step: i64
  lr: f32 = 1e-3
  beta1: f32 = 0.9
  beta2: f32 = 0.999
  eps: f32 = 1e-8
  decay: f32 = 0.01
layouts: {weights: list, means: list, powers: list, grads: list}
compute: |
  adamw(weights, means, powers, grads, step=step, lr=lr, beta1=beta1, beta2=beta2, eps=eps, decay=decay)
samplers:
  weights: normal(0, 0.01)
  powers: uniform(0, 1)
  step: integers(1, 1000)
