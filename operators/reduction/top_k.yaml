name: top_k
summary: The k largest values of each row, largest first, and their positions; equal values keep their order.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[*M, N]
params:
  k: i64
outputs:
  values: T[*M, k]
  indices: i64[*M, k]
requires:
  - 0 <= k <= N
compute: |
  indices[m, r] = argsort((x[m, n] for n in range(N)), descending=true)[r]
  values[m, r] = x[m, indices[m, r]]
samplers:
  k: integers(min(N, 1), min(N, 64) + 1)
workloads:
  - device: cpu
    sizes: {M: 16, N: 128256}
    params: {k: 50}
    samplers: &untied  # topk leaves the order of equal values open
      x: spread(-8, 8)
  - {device: gpu, sizes: {M: 256, N: 128256}, types: {T: f32}, params: {k: 50}, samplers: *untied}
onnx:
  nodes:
    - {op: TopK, inputs: [x, k], outputs: [values, indices]}
reference: |
  def reference(x, k):
      values, indices = x.sort(dim=-1, descending=True, stable=True)
      return values[..., :k], indices[..., :k]

  def peer_topk(x, k):
      return lambda: tuple(x.topk(k))
