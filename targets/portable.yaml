version: 1
name: portable
summary: Any processor, through the C compiler's own vectors
devices:
  cpu0:
    kind: cpu
    architecture: other
    features: []
    max_vector_op_width: 128
    vector_registers: 16
    L1_cache_size_in_bytes: 32768 # 32 KiB
    L2_cache_size_in_bytes: 524288 # 512 KiB
data_layout:
  dlti.endianness: little
  dlti.stack_alignment: 128
  index: 64
  i64: [64, 64]
  f64: [64, 64]
