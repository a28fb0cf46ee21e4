version: 1
name: rtx4090
summary: NVIDIA GeForce RTX 4090 (Ada)
devices:
  gpu0:
    kind: gpu
    compute_capability: 89
    multiprocessors: 128
    shared_memory_size_in_bytes: 101376 # 99 KiB
    registers: 65536
    L2_cache_size_in_bytes: 75497472 # 72 MiB
    tensor_copy: false
data_layout:
  dlti.endianness: little
  dlti.stack_alignment: 128
  index: 64
  i64: [64, 64]
  f64: [64, 64]
