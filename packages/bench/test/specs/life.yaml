name: life
inputs:
  g: bool[H, W]
outputs:
  y: bool[H, W]
compute: |
  n[s, i, j] = sum(l[s, (i + a) % H, (j + b) % W] for a in range(-1, 2) for b in range(-1, 2) if a != 0 or b != 0)
  l[s, i, j] = g[i, j] if s == 0 else n[s - 1, i, j] == 3 or (l[s - 1, i, j] and n[s - 1, i, j] == 2)
  y[i, j] = l[3, i, j]
