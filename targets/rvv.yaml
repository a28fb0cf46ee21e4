version: 1
name: rvv
summary: 64-bit RISC-V with the vector extension, at 256 bits to a register
devices:
  cpu0:
    kind: cpu
    architecture: riscv64
    features: [v]
    max_vector_op_width: 256
    vector_registers: 32
    L1_cache_size_in_bytes: 32768 # 32 KiB
    L2_cache_size_in_bytes: 524288 # 512 KiB
data_layout:
  dlti.endianness: little
  dlti.stack_alignment: 128
  index: 64
  i64: [64, 64]
  f64: [64, 64]
