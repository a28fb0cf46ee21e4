name: triple_scores
summary: The margin by which each triple of head, relation and tail fits.
types:
  T: [f32, bf16]
inputs:
  entities: T[E, D]
  relations: T[R, D]
  triples: i64[M, 3]
outputs:
  y: f32[M]
compute: |
  head[m, d] = entities[triples[m, 0], d]
  tail[m, d] = entities[triples[m, 2], d]
  y[m] = 12 - sum(abs(head[m, d] + relations[triples[m, 1], d] - tail[m, d]) for d in range(D))
samplers:
  triples: integers(0, R if column == 1 else E)
workloads:
  - {device: cpu, sizes: {E: 15000, R: 237, D: 200, M: 20000}}
reference: |
  def reference(entities, relations, triples):
      head, relation, tail = triples.T
      return 12 - (entities[head] + relations[relation] - entities[tail]).abs().sum(1)
