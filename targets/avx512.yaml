version: 1
name: avx512
summary: x86-64 with AVX-512, with the caches of the family's smaller members
devices:
  cpu0:
    kind: cpu
    architecture: x86_64
    features: [avx2, fma, f16c, avx512f, avx512dq, avx512bw, avx512vl]
    max_vector_op_width: 512
    vector_registers: 32
    L1_cache_size_in_bytes: 32768 # 32 KiB
    L2_cache_size_in_bytes: 1048576 # 1024 KiB
data_layout:
  dlti.endianness: little
  dlti.stack_alignment: 128
  index: 64
  i64: [64, 64]
  f64: [64, 64]
