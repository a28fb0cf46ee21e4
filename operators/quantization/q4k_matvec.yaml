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
  import ctypes
  import os
  import shutil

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

  class GgmlMemory(ctypes.Structure):
      _fields_ = [("bytes", ctypes.c_size_t), ("buffer", ctypes.c_void_p), ("no_alloc", ctypes.c_bool)]

  def open_ggml():
      """GGML_LIBRARY, the path of libggml-cpu.so, or else that of the llama.cpp on PATH."""
      tool = shutil.which("llama-bench")
      path = os.environ.get("GGML_LIBRARY") or tool and os.path.join(os.path.dirname(tool), "../lib/libggml-cpu.so")
      if not path:
          raise ModuleNotFoundError("ggml")
      library = ctypes.CDLL(path)

      def call(name, *arguments):
          """Every argument but a structure, and every result, travels as a 64-bit word."""
          function = getattr(library, name)
          function.restype = ctypes.c_void_p
          return function(*(each if isinstance(each, GgmlMemory) else ctypes.c_void_p(each) for each in arguments))

      has_avx2 = bool(library.ggml_cpu_has_avx2())
      lacks = " (built without AVX2)" if not has_avx2 and torch.cpu.get_capabilities().get("avx2") else ""
      peer_ggml.version = peer_ggml_repacked.version = ctypes.string_at(call("ggml_version")).decode() + lacks
      return call, has_avx2

  def ggml_product(records, x, repacked):
      if x.is_cuda:
          return None
      call, has_avx2 = open_ggml()
      rows, f32, q4_k = len(records), 0, 12
      if repacked and not (has_avx2 and rows % 8 == 0):
          return None
      weights = call("ggml_init", GgmlMemory(1 << 16, None, True))
      matrix = call("ggml_new_tensor_2d", weights, q4_k, len(x), rows)
      place = call("_Z35ggml_backend_cpu_repack_buffer_typev" if repacked else "ggml_backend_cpu_buffer_type")
      call("ggml_backend_alloc_ctx_tensors_from_buft", weights, place)
      call("ggml_backend_tensor_set", matrix, records.data_ptr(), 0, records.nbytes)
      work = call("ggml_init", GgmlMemory((1 << 20) + 4 * (len(x) + rows), None, False))
      vector = call("ggml_new_tensor_1d", work, f32, len(x))
      ctypes.memmove(call("ggml_get_data", vector), x.data_ptr(), x.nbytes)
      result, graph = call("ggml_mul_mat", work, matrix, vector), call("ggml_new_graph", work)
      call("ggml_build_forward_expand", graph, result)
      backend = call("ggml_backend_cpu_init")
      call("ggml_backend_cpu_set_n_threads", backend, torch.get_num_threads())
      y = torch.frombuffer((ctypes.c_float * rows).from_address(call("ggml_get_data", result)), dtype=torch.float32)

      def run():
          call("ggml_backend_graph_compute", backend, graph)
          return y
      return run

  def peer_ggml(records, x):
      return ggml_product(records, x, repacked=False)

  def peer_ggml_repacked(records, x):
      return ggml_product(records, x, repacked=True)

  peer_ggml.library = peer_ggml_repacked.library = "ggml"
