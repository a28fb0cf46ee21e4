name: kmeans_step
inputs:
  points: f32[N, D]
inouts:
  centres: f32[C, D]
outputs:
  moved: f32[]
compute: |
  owner[n] = argmin(sum((points[n, d] - centres[c, d]) ** 2 for d in range(D)) for c in range(C))
  count[c] = sum(1 for n in range(N) if owner[n] == c)
  centres[c, d] = sum(points[n, d] for n in range(N) if owner[n] == c) / count[c] if count[c] > 0 else centres[c, d]
  moved = sum(abs(new(centres)[c, d] - centres[c, d]) for c in range(C) for d in range(D))
