"""Calls a generated package as its users do. Any failure is an assertion."""

import sys
import threading

import numpy as np
import ops


def refusal(kind, function, *tensors, **params):
    try:
        function(*tensors, **params)
    except Exception as error:
        assert type(error).__name__ == kind, repr(error)
        return str(error)
    raise AssertionError("The call was accepted.")


x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
assert np.array_equal(ops.affine(x), 2 * x + 1)
assert np.array_equal(ops.affine(x.T[::-1], error=np.float32(3)), 3 * x.T[::-1] + 1)
assert np.array_equal(ops.affine(int=x[0, 0], x=x, error=1), x + x[0, 0])
assert ops.affine(x.astype(np.float16)).dtype == np.float16
assert ops.affine(x[:0]).shape == (0, 3, 4)
assert "torch" not in sys.modules
assert '*/ and a docstring """' in ops.affine.__doc__

assert "x must have the type f32 or f16, not f64" in refusal("ArgumentError", ops.affine, x.astype(np.float64))
assert "x must be a PyTorch tensor or a NumPy array, not list" in refusal("ArgumentError", ops.affine, [1.0])
assert "int" in refusal("ArgumentError", ops.affine, x, x[0, 0, :3])
assert "error must be a number" in refusal("ArgumentError", ops.affine, x, error="2")

counts, rows = np.zeros((3, 4), np.int32), np.array([2, 0, 2])
assert ops.bump(counts[:, ::2], rows, by=3) is None
assert counts.tolist() == [[3, 0, 3, 0], [0, 0, 0, 0], [6, 0, 6, 0]]
assert "cannot hold 128" in refusal("ArgumentError", ops.bump, counts, rows, by=128)
assert "must be an integer" in refusal("ArgumentError", ops.bump, counts, rows, by=1.5)
assert "counts" in refusal("RunError", ops.bump, counts, rows + 1, by=1)
assert "read-only" in refusal("ArgumentError", ops.bump, np.broadcast_to(counts, (3, 4)), rows, by=1)
shared = np.zeros((3, 2), np.int64)
assert "overlaps rows" in refusal("ArgumentError", ops.bump, shared.view(np.int32), shared[:, 0], by=1)
ops.bump(shared.view(np.int32)[:, 2:], shared[:, 0], by=1)
assert shared.view(np.int32)[0].tolist() == [0, 0, 3, 3]

import torch  # noqa: E402

t = torch.arange(24.0).view(2, 3, 4)
assert torch.equal(ops.affine(t.mT), 2 * t.mT + 1)
assert torch.equal(ops.affine(torch.nn.Parameter(t), x[0, 0]), 2 * t + t[0, 0])
assert "on the device meta" in refusal("ArgumentError", ops.affine, t.to("meta"))
assert "strided tensor" in refusal("ArgumentError", ops.affine, t.to_sparse())
expanded = torch.zeros(4, dtype=torch.int32).expand(3, 4)
assert "overlaps itself" in refusal("ArgumentError", ops.bump, expanded, rows, by=1)

references = sys.getrefcount(t), sys.getrefcount(torch.float32)
for _ in range(1000):
    ops.affine(t)
assert (sys.getrefcount(t), sys.getrefcount(torch.float32)) == references
assert sys.getrefcount(ops.affine(t)) <= 2

large, results = torch.rand(300, 1000), {}
threads = [threading.Thread(target=lambda n=n: results.update({n: ops.affine(large, error=n)})) for n in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
assert all(torch.allclose(results[n], large * n + 1) for n in range(4))
print("passed")
