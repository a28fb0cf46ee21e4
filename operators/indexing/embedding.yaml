name: embedding
summary: Looks up a row of the table for each id.
types:
  T: [bf16, f16, f32]
inputs:
  table: T[V, D]
  ids: i64[*S]
outputs:
  y: T[*S, D]
compute: |
  y[s, d] = table[ids[s], d]
samplers:
  ids: integers(0, V)
workloads:
  - {device: cpu, sizes: {S: 4096, V: 32000, D: 1024}}
  - {device: gpu, sizes: {S: 32768, V: 128256, D: 4096}}
onnx:
  nodes:
    - {op: Gather, inputs: [table, ids], outputs: [y]}
reference: |
  import torch.nn.functional as F

  def reference(table, ids):
      return F.embedding(ids, table)
