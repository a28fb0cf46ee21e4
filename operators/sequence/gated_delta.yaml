name: gated_delta
summary: The gated delta rule, which decays a matrix state and corrects it towards each value; also returns the last state.
types:
  T: [bf16, f16, f32]
inputs:
  q: T[B, S, H, D]
  k: T[B, S, H, D]
  v: T[B, S, H, E]
  gate: f32[B, S, H]
  beta: T[B, S, H]
params:
  scale: f32 = 1 / sqrt(D)
outputs:
  out: T[B, S, H, E]
  last: f32[B, H, D, E]
compute: |
  faded[b, t, h, d, e] = exp(gate[b, t, h]) * state[b, t - 1, h, d, e] if t > 0 else 0
  recalled[b, t, h, e] = sum(faded[b, t, h, d, e] * k[b, t, h, d] for d in range(D))
  state[b, t, h, d, e] = (faded[b, t, h, d, e]
                          + k[b, t, h, d] * (beta[b, t, h] * (v[b, t, h, e] - recalled[b, t, h, e])))
  out[b, t, h, e] = scale * sum(state[b, t, h, d, e] * q[b, t, h, d] for d in range(D))
  last[b, h, d, e] = state[b, S - 1, h, d, e] if S > 0 else 0
samplers:
  k: uniform(-1.4 / sqrt(max(D, 1)), 1.4 / sqrt(max(D, 1)))  # short enough to keep the recurrence stable
  gate: uniform(-0.2, 0)
  beta: uniform(0, 1)
workloads:
  - {device: cpu, sizes: {B: 1, S: 512, H: 8, D: 128, E: 128}}
  - {device: gpu, sizes: {B: 2, S: 2048, H: 8, D: 128, E: 128}}
reference: |
  import torch
  import torch.nn.functional as F

  def chunked(t):
      """[B, S, H, X] to [chunks, B, H, 64, X], padded with tokens that change nothing."""
      return F.pad(t.float().transpose(1, 2), (0, 0, 0, -t.shape[1] % 64)).unflatten(2, (-1, 64)).movedim(2, 0)

  def reference(q, k, v, gate, beta, scale):
      """One triangular solve gives all the corrections of a chunk, so only the chunks are sequential."""
      length, dtype = q.shape[1], q.dtype
      q, k, v, gate, beta = map(chunked, (q, k, v, gate.unsqueeze(-1), beta.unsqueeze(-1)))
      logs = gate.cumsum(-2)
      fade = (logs - logs.mT).tril().exp().tril()
      known = beta * torch.cat((v, k * logs.exp()), dim=-1)
      solved = torch.linalg.solve_triangular(beta * (k @ k.mT) * fade, known, upper=False, unitriangular=True)
      fresh, erased = solved.split((v.shape[-1], k.shape[-1]), dim=-1)
      within, across = (q @ k.mT) * fade, q * logs.exp()
      kept, written = logs[..., -1:, :].exp(), (k * (logs[..., -1:, :] - logs).exp()).mT
      state, outputs = q.new_zeros(*q.shape[1:3], k.shape[-1], v.shape[-1]), []
      for c in range(len(q)):
          corrections = fresh[c] - erased[c] @ state
          outputs.append(across[c] @ state + within[c] @ corrections)
          state = kept[c] * state + written[c] @ corrections
      return (scale * torch.cat(outputs, dim=2)[:, :, :length]).transpose(1, 2).to(dtype), state

  def peer_fla(q, k, v, gate, beta, scale):
      if not q.is_cuda:
          return None
      from fla.ops.gated_delta_rule import chunk_gated_delta_rule
      return lambda: chunk_gated_delta_rule(q, k, v, gate, beta, scale=scale, output_final_state=True)

  peer_fla.library = "fla-core"
