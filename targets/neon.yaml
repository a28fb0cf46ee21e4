version: 1
name: neon
summary: 64-bit Arm with NEON
devices:
  cpu0:
    kind: cpu
    architecture: aarch64
    features: [neon]
    max_vector_op_width: 128
    vector_registers: 32
    L1_cache_size_in_bytes: 65536 # 64 KiB
    L2_cache_size_in_bytes: 1048576 # 1024 KiB
data_layout:
  dlti.endianness: little
  dlti.stack_alignment: 128
  index: 64
  i64: [64, 64]
  f64: [64, 64]
