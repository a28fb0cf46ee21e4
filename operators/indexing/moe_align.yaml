name: moe_align
summary: Groups routes by expert and pads each group to whole blocks; padding holds the number of routes, and unused blocks -1.
inputs:
  choices: i32[M, K]
params:
  experts: i64
  block: i64 = 64
outputs:
  routes: i32[Blocks * block]
  block_experts: i32[Blocks]
  total: i32[]
locals:
  count: i32[experts]
requires:
  - experts > 0
  - block > 0
compute: |
  Routes = M * K
  Blocks = (Routes + experts * (block - 1)) // block  # the most that any choices can need
  count[choices[m, k]] += (1 for m in range(M) for k in range(K))
  blocks[e] = (count[e] + block - 1) // block
  first_route[e] = sum(count[j] for j in range(e))
  first_block[e] = sum(blocks[j] for j in range(e))
  by_expert[p] = argsort(choices[r // K, r % K] for r in range(Routes))[p]
  routes[p] = Routes
  routes[first_block[e] * block + j] = (by_expert[first_route[e] + j]
                                        for e in range(experts) for j in range(count[e]))
  block_experts[b] = -1
  block_experts[first_block[e] + j] = (e for e in range(experts) for j in range(blocks[e]))
  total = block * sum(blocks[e] for e in range(experts))
samplers:
  choices: integers(0, experts)
  experts: integers(1, 20)
  block: integers(1, 18)
workloads:
  - {device: cpu, sizes: {M: 16384, K: 8}, params: {experts: 64}}
  - {device: gpu, sizes: {M: 16384, K: 8}, params: {experts: 64}}
reference: |
  import torch

  def reference(choices, experts, block):
      size, device = choices.numel(), choices.device
      capacity = (size + experts * (block - 1)) // block
      owners, order = choices.flatten().sort(stable=True)
      edges = torch.searchsorted(owners, torch.arange(experts + 1, dtype=owners.dtype, device=device))
      padded = (edges.diff() + block - 1) // block * block
      ends = padded.cumsum(0)
      routes = torch.full((capacity * block,), size, dtype=torch.int32, device=device)
      routes[torch.arange(size, device=device) + (ends - padded - edges[:-1])[owners]] = order.int()
      holder = torch.searchsorted(ends, torch.arange(capacity, device=device) * block, right=True)
      return routes, torch.where(holder < experts, holder, -1).int(), ends[-1].int()
