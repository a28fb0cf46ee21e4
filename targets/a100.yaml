version: 1
name: a100
summary: NVIDIA A100 (Ampere)
devices:
  gpu0:
    kind: gpu
    compute_capability: 80
    multiprocessors: 108
    shared_memory_size_in_bytes: 166912 # 163 KiB
    registers: 65536
    L2_cache_size_in_bytes: 41943040 # 40 MiB
    tensor_copy: false
data_layout:
  dlti.endianness: little
  dlti.stack_alignment: 128
  index: 64
  i64: [64, 64]
  f64: [64, 64]
