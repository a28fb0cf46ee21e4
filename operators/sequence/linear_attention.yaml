name: linear_attention
summary: Causal attention without a softmax, as a running sum of key-value products; also returns the last state.
types:
  T: [bf16, f16, f32]
inputs:
  q: T[B, S, D]
  k: T[B, S, D]
  v: T[B, S, E]
outputs:
  out: T[B, S, E]
  last: f32[B, D, E]
compute: |
  state[b, t, d, e] = sum(k[b, s, d] * v[b, s, e] for s in range(t + 1))
  out[b, t, e] = sum(q[b, t, d] * state[b, t, d, e] for d in range(D))
  last[b, d, e] = sum(k[b, s, d] * v[b, s, e] for s in range(S))
samplers:
  q: normal(0, 1 / sqrt(max(D, 1)))
workloads:
  - {device: cpu, sizes: {B: 8, S: 2048, D: 64, E: 64}}
  - {device: gpu, sizes: {B: 16, S: 4096, D: 128, E: 128}}
reference: |
  import torch.nn.functional as F

  def reference(q, k, v):
      """Quadratic within chunks, with the state carried between them."""
      length, chunk = q.shape[1], 128 if q.is_cuda else 64
      q, k, v = (F.pad(t, (0, 0, 0, -length % chunk)).unflatten(1, (-1, chunk)) for t in (q, k, v))
      gains = (k.mT @ v).float()
      states = gains.cumsum(1)
      out = (q @ k.mT).tril() @ v + q @ (states - gains).to(q.dtype)
      return out.flatten(1, 2)[:, :length], states[:, -1]

  def one_head(kernel, q, k, v):
      if not q.is_cuda:
          return None
      from fla.ops import linear_attn

      def run():
          heads = (t.unsqueeze(2) for t in (q, k, v))
          out, last = getattr(linear_attn, kernel)(*heads, scale=1.0, output_final_state=True, normalize=False)
          return out.squeeze(2), last.squeeze(1)
      return run

  def peer_fla(q, k, v):
      return one_head("chunk_linear_attn", q, k, v)

  def peer_fla_fused(q, k, v):
      return one_head("fused_chunk_linear_attn", q, k, v)

  peer_fla.library = peer_fla_fused.library = "fla-core"
