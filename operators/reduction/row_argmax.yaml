name: row_argmax
summary: The position of each row's largest value; the first, where several are equal.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[*M, N]
outputs:
  index: i64[*M]
compute: |
  index[m] = argmax(x[m, n] for n in range(N))
workloads:
  - {device: cpu, sizes: {M: 32, N: 128256}}
  - {device: gpu, sizes: {M: 256, N: 128256}}
reference: |
  def reference(x):
      return x.argmax(-1)

  def peer_max(x):
      return lambda: x.max(-1).indices
