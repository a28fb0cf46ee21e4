name: log_softmax
summary: The logarithm of the softmax over the last axis.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[*M, N]
outputs:
  y: T[*M, N]
compute: |
  top[m] = max(x[m, n] for n in range(N))
  total[m] = sum(exp(x[m, n] - top[m]) for n in range(N))
  y[m, n] = x[m, n] - top[m] - log(total[m])
samplers:
  x: normal(90, 3)  # exp overflows unless the maximum is taken off first
workloads:
  - {device: cpu, sizes: {M: 512, N: 4096}}
  - {device: gpu, sizes: {M: 8192, N: 4096}}
onnx:
  nodes:
    - {op: LogSoftmax, inputs: [x], outputs: [y]}
reference: |
  def reference(x):
      return x.log_softmax(-1)
