name: mamba_chunk_state
summary: The state that each chunk of a Mamba-2 layer adds, decayed to the end of the chunk.
types:
  T: [bf16, f16, f32]
inputs:
  x: T[B, C * L, H, P]
  basis: T[B, C * L, G, N]
  dt: f32[B, H, C, L]
  decay: f32[B, H, C, L]
outputs:
  states: f32[B, C, H, P, N]
requires:
  - H % G == 0
compute: |
  share[b, h, c, s] = dt[b, h, c, s] * exp(min(decay[b, h, c, L - 1] - decay[b, h, c, s], 0))
  states[b, c, h, p, n] = sum(x[b, c * L + s, h, p] * basis[b, c * L + s, h // (H // G), n] * share[b, h, c, s]
                              for s in range(L))
samplers:
  dt: uniform(0, 0.2)
  decay: normal(-0.02 * column, 0.1)
workloads:
  - {device: cpu, sizes: {B: 1, C: 4, L: 256, H: 32, P: 64, G: 1, N: 128}}
  - {device: gpu, sizes: {B: 8, C: 8, L: 256, H: 32, P: 64, G: 1, N: 128}}
reference: |
  import torch

  def reference(x, basis, dt, decay):
      chunks = dt.shape[2:]
      shares = dt * (decay[..., -1:] - decay).clamp(max=0).exp()
      weighted = (x.unflatten(1, chunks) * shares.permute(0, 2, 3, 1).unsqueeze(-1)).to(x.dtype)
      grouped = weighted.unflatten(3, (basis.shape[2], -1))
      return torch.einsum("bcsghp,bcsgn->bcghpn", grouped, basis.unflatten(1, chunks)).flatten(2, 3).float()
