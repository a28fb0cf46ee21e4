version: 1
name: h200
summary: NVIDIA H200 SXM (Hopper)
devices:
  gpu0:
    kind: gpu
    compute_capability: 90
    multiprocessors: 132
    shared_memory_size_in_bytes: 232448 # 227 KiB
    registers: 65536
    L2_cache_size_in_bytes: 52428800 # 50 MiB
    tensor_copy: true
data_layout:
  dlti.endianness: little
  dlti.stack_alignment: 128
  index: 64
  i64: [64, 64]
  f64: [64, 64]
