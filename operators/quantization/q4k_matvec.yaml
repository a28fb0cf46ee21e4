name: q4k_matvec
summary: A matrix of GGML Q4_K records times a vector that is first quantised to Q8_K.
inputs:
  records: u8[N, Blocks, 144]
  x: f32[256 * Blocks]
outputs:
  y: f32[N]
compute: |
  # A record holds 256 weights in 8 runs of 32: two f16 factors, 12 bytes of 6-bit scales and minimums, then nibbles.
  d[n, b] = bitcast(f16, u16(records[n, b, 0] | records[n, b, 1] << 8))
  dmin[n, b] = bitcast(f16, u16(records[n, b, 2] | records[n, b, 3] << 8))
  scale[n, b, j] = (records[n, b, 4 + j] & 63 if j < 4
                    else records[n, b, 8 + j] & 15 | records[n, b, j] >> 6 << 4)
  minimum[n, b, j] = (records[n, b, 8 + j] & 63 if j < 4
                      else records[n, b, 8 + j] >> 4 | records[n, b, 4 + j] >> 6 << 4)
  nibble[n, b, j, i] = records[n, b, 16 + 32 * (j // 2) + i] >> 4 * (j % 2) & 15
  weight[n, b, j, i] = d[n, b] * scale[n, b, j] * nibble[n, b, j, i] - dmin[n, b] * minimum[n, b, j]

  # Q8_K rounds each block of x to whole steps, 127 of which reach its peak.
  peak[b] = max(abs(x[256 * b + i]) for i in range(256))
  gain[b] = 127 / peak[b] if peak[b] > 0 else 0
  rounded[b, i] = round(x[256 * b + i] * gain[b]) * (peak[b] / 127)

  y[n] = sum(weight[n, b, j, i] * rounded[b, 32 * j + i]
             for b in range(Blocks) for j in range(8) for i in range(32))
samplers:
  # Bytes 1 and 3 hold the exponents of the two factors.
  records: integers(16 if column == 1 or column == 3 else 0, 32 if column == 1 or column == 3 else 256)
workloads:
  - {device: cpu, sizes: {N: 4096, Blocks: 16}}
  - {device: gpu, sizes: {N: 14336, Blocks: 16}}
reference: |
  import torch

  def dequantized(records):
      d, dmin = records[..., :4].contiguous().view(torch.float16).float().unsqueeze(-1).unbind(-2)
      first, second, third = records[..., 4:16].chunk(3, dim=-1)
      scales = torch.cat((first % 64, third % 16 + first // 64 * 16), dim=-1)
      minimums = torch.cat((second % 64, third // 16 + second // 64 * 16), dim=-1)
      pairs = records[..., 16:].unflatten(-1, (4, 32))
      nibbles = torch.stack((pairs & 15, pairs >> 4), dim=-2).flatten(-3, -2)
      return ((d * scales).unsqueeze(-1) * nibbles - (dmin * minimums).unsqueeze(-1)).flatten(1)

  def reference(records, x):
      blocks = x.reshape(-1, 256)
      peaks = blocks.abs().amax(1, keepdim=True)
      steps = (blocks * (torch.full_like(peaks, 127) / peaks)).round().nan_to_num()
      return dequantized(records) @ (steps * (peaks / 127)).flatten()
