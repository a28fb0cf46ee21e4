version: 1
name: dtu
summary: The default DTU, an address generator for views
devices:
  dtu0:
    kind: dtu
    base_address: 0x4000000
    loops: 5
    constants: 6
    arrays: 1
    array_length: 32
    out_statements: 2
    fan_out: 2
    layers:
      - {add: 2, multiply: 4, subtract: 2, pass: 4}
      - {add: 2, multiply: 2, subtract: 1, pass: 4}
      - {add: 2, multiply: 2, subtract: 1, pass: 2}
      - {add: 1, multiply: 1, subtract: 1, pass: 2}
      - {add: 1, multiply: 1, subtract: 1, pass: 1}
data_layout:
  dlti.endianness: little
  index: 32
