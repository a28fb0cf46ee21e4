"""One of two processes that run a generated package on DTensors. Arguments: its rank, and a file to meet at."""

import sys

import ops
import torch
import torch.distributed as dist
from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor, init_device_mesh
from torch.distributed.tensor.debug import CommDebugMode

dist.init_process_group("gloo", init_method=f"file://{sys.argv[2]}", rank=int(sys.argv[1]), world_size=2)
mesh = init_device_mesh("cpu", (2,))
torch.manual_seed(0)
R = Replicate()


def check(function, shapes, placements, wanted, moves=0, **params):
    """The result, its placement and the gradients, and how many collectives the forward pass took."""
    whole = [torch.randn(shape, requires_grad=True) for shape in shapes]
    parts = [distribute_tensor(t.detach(), mesh, [p]).requires_grad_() for t, p in zip(whole, placements, strict=True)]
    with CommDebugMode() as counter:
        got = function(*parts, **params)
    got, expected = (each if isinstance(each, tuple) else (each,) for each in (got, function(*whole, **params)))
    assert counter.get_total_counts() == moves, (placements, counter.get_comm_counts())
    assert all(each.placements == (wanted,) for each in got), (placements, [each.placements for each in got])
    got = [each.full_tensor() for each in got]
    for results in (got, expected):
        sum(each.sin().sum() for each in results).backward()
    got += [each.grad.full_tensor() for each in parts]
    torch.testing.assert_close(got, [*expected, *(each.grad for each in whole)], rtol=1e-4, atol=1e-4)


product = [(3, 5, 6), (6, 7)]
check(ops.matmul, product, [Shard(0), R], Shard(0))
check(ops.matmul, product, [Shard(1), R], Shard(1))
check(ops.matmul, product, [R, Shard(1)], Shard(2))
check(ops.matmul, product, [Shard(2), Shard(0)], Partial())
check(ops.matmul, product, [R, R], R)
check(ops.matmul, product, [Shard(0), Shard(1)], Shard(0), moves=1)
check(ops.matmul, [(1, 6), (6, 7)], [Shard(0), R], Shard(0))

heads = [(2, 4, 6, 8), (2, 2, 6, 8), (2, 2, 6, 4)]
check(ops.attention, heads, [Shard(0)] * 3, Shard(0), causal=True)
check(ops.attention, heads, [Shard(1)] * 3, Shard(1), causal=True)
check(ops.attention, heads, [R, R, Shard(3)], Shard(3))
# The mask counts positions, and three key heads do not go into two devices: each of these must be whole.
check(ops.attention, heads, [Shard(2), R, R], R, moves=1, causal=True)
check(ops.attention, [(2, 6, 6, 8), (2, 3, 6, 8), (2, 3, 6, 4)], [Shard(1)] * 3, R, moves=3)

rows = [(4, 3, 10), (4, 3, 10), (10,)]
check(ops.add_rms_norm, rows, [Shard(0), Shard(0), R], Shard(0))
check(ops.add_rms_norm, rows, [Shard(1), R, R], Shard(1))
check(ops.add_rms_norm, rows, [Shard(2), R, R], R, moves=1)

total, x = distribute_tensor(torch.zeros(5), mesh, [Shard(0)]), torch.randn(5)
ops.accumulate(total, distribute_tensor(x, mesh, [R]))
assert torch.equal(total.full_tensor(), x)

compiled = torch.compile(ops.matmul, fullgraph=True, backend="aot_eager")
a, b = torch.randn(4, 6), torch.randn(6, 7)
parts = distribute_tensor(a, mesh, [Shard(1)]), distribute_tensor(b, mesh, [Shard(0)])
torch.testing.assert_close(compiled(*parts).full_tensor(), a @ b)
dist.destroy_process_group()
print("passed")
