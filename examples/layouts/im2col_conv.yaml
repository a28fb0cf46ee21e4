name: im2col_conv
summary: Two-dimensional convolution, as the view im2col and a matrix product.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[B, H, W, C]
  weight: T[F, R, S, C]
params:
  stride: i64 = 1
  pad: i64 = 0
outputs:
  y: T[B, Rows, Columns, F]
locals:
  padded: T[B, H + 2 * pad, W + 2 * pad, C]
  patches: T[B, Rows, Columns, R * S * C]
  filters: T[R * S * C, F]
requires:
  - stride > 0
compute: |
  Rows = (H + 2 * pad - R) // stride + 1
  Columns = (W + 2 * pad - S) // stride + 1
  padded[b, i, j, c] = x[b, i - pad, j - pad, c] if 0 <= i - pad < H and 0 <= j - pad < W else 0
  patches = im2col(padded, N=B, H=H + 2 * pad, W=W + 2 * pad, C=C, R=R, S=S, STRIDE=stride, ROWS=Rows, COLUMNS=Columns)
  filters = unfold(weight, BEFORE=F, N=R * S * C, AFTER=1)
  y = matmul(patches, filters)
samplers:
  weight: normal(0, 1 / sqrt(max(R * S * C, 1)))
  stride: integers(1, 4)
  pad: integers(0, 3)
workloads:
  - {device: cpu, sizes: {B: 4, H: 28, W: 28, C: 128, F: 128, R: 3, S: 3}, params: {pad: 1}}
  - {device: gpu, sizes: {B: 128, H: 28, W: 28, C: 128, F: 128, R: 3, S: 3}, params: {pad: 1}}
reference: |
  import torch.nn.functional as F

  def reference(x, weight, stride, pad):
      return F.conv2d(x.movedim(3, 1), weight.movedim(3, 1), stride=stride, padding=pad).movedim(1, 3)
