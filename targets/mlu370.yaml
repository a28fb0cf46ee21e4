version: 1
name: mlu370
summary: Cambricon MLU370
devices:
  mlu0:
    kind: scratchpad
    architecture: mtp_372
    cores: 32
    local_memory_size_in_bytes: 655360 # 768 KiB of NRAM, less 128 KiB for the compiler
    weight_memory_size_in_bytes: 524288 # 512 KiB of WRAM
    alignment_in_bytes: 128
    matrix_columns: 64
data_layout:
  dlti.endianness: little
  dlti.stack_alignment: 128
  index: 64
  i64: [64, 64]
  f64: [64, 64]
