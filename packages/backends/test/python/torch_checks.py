"""Uses a generated package as a PyTorch program does. Arguments: the device, then the names of the checks to run."""

import contextlib
import os
import re
import sys

import ops
import torch
import torch.nn.functional as F
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

DEVICE = sys.argv[1]


def draw(*shape, grad=True):
    return torch.randn(shape, device=DEVICE).requires_grad_(grad)


@contextlib.contextmanager
def raises(pattern):
    try:
        yield
    except Exception as error:
        assert re.search(pattern, str(error)), repr(error)
    else:
        raise AssertionError(f"Nothing was raised, where {pattern!r} was expected.")


def agree(ours, theirs, *tensors):
    """Both functions' results, and their gradients along the same random direction. PyTorch's are taken in f64."""
    wide = [t.detach().double().requires_grad_(t.requires_grad) if t.is_floating_point() else t for t in tensors]
    results = []
    for function, arguments in ((ours, tensors), (theirs, wide)):
        outputs = function(*arguments)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        loss = sum(
            (output * torch.arange(output.numel(), device=DEVICE).view(output.shape).sin()).sum() for output in outputs
        )
        results.append([*outputs, *torch.autograd.grad(loss, [t for t in arguments if t.requires_grad])])
    torch.testing.assert_close(*results, check_dtype=False, rtol=1e-4, atol=1e-4)


def add_rms_norm(x, residual, weight):
    return F.rms_norm(x + residual, weight.shape, weight, 1e-6), x + residual


def attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)


def gradients():
    agree(ops.add_rms_norm, add_rms_norm, draw(2, 3, 20), draw(2, 3, 20, grad=False), draw(20))
    agree(lambda *t: ops.add_rms_norm(*t)[0], lambda *t: add_rms_norm(*t)[0], draw(20), draw(20), draw(20, grad=False))
    agree(ops.layer_norm, lambda x: F.layer_norm(x, (9,)), draw(9, 4).mT)
    agree(
        lambda x, b: ops.layer_norm(x, bias=b, eps=0.5),
        lambda x, b: F.layer_norm(x, (9,), eps=0.5) + b,
        draw(4, 9),
        draw(9),
    )
    agree(ops.matmul, torch.matmul, draw(2, 3, 5, grad=False), draw(5, 7))
    agree(ops.matmul, torch.matmul, draw(0, 5), draw(5, 7))
    agree(lambda *t: ops.attention(*t, causal=True), attention, draw(1, 4, 9, 8), draw(1, 2, 9, 8), draw(1, 2, 9, 6))
    agree(ops.embedding, lambda table, ids: table[ids], draw(5, 4), torch.tensor([[1, 4, 1]], device=DEVICE))

    # A query that sees no key gives zeros, and so does its gradient.
    q, k = draw(1, 1, 5, 4), draw(1, 1, 2, 4)
    ops.attention(q, k, k, causal=True).sum().backward()
    assert not q.grad[:, :, :3].any() and q.grad.isfinite().all() and k.grad.isfinite().all()

    x, weight = draw(3, 9, grad=False), draw(9, grad=False)
    by_rows = torch.vmap(torch.func.grad(lambda w, row: ops.layer_norm(row, w).sin().sum()), (None, 0))(weight, x)
    wanted = torch.func.grad(lambda w: F.layer_norm(x, (9,), w).sin().sum())(weight)
    torch.testing.assert_close(by_rows.sum(0), wanted)


def memory():
    """What is saved grows with the length, and no input is kept that the gradient does not read."""
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t.numel()) or t, lambda t: t):
        ops.attention(*(draw(1, 1, 64, 4) for _ in range(3)))
        assert sorted(saved) == [64] * 2 + [256] * 4, saved
        saved.clear()
        ops.embedding(draw(100, 8), torch.tensor([1, 2], device=DEVICE))
        assert sorted(saved) == [0, 2], saved


def refusals():
    x, state = draw(6), torch.zeros(6, device=DEVICE)
    with raises("accumulate has no gradient, since it updates total in place.*no_grad"):
        ops.accumulate(state, x)
    assert not state.any()
    with torch.no_grad():
        product = (torch.enable_grad()(torch.mul))(x, state)
        ops.accumulate(state, x)
    with raises("modified by an inplace operation"):
        product.sum().backward()

    rough = ops.truncated(x)
    with raises("truncated has no gradient, since y is made from the bits of a float"):
        rough.sum().backward()

    (first,) = torch.autograd.grad(ops.layer_norm(x)[0], x, create_graph=True)
    with raises("layer_norm has no second derivative"):
        (first.square().sum() + x.sum()).backward()
    with forward_ad.dual_level(), raises("layer_norm has no forward-mode derivative"):
        ops.layer_norm(forward_ad.make_dual(x.detach(), x.detach()))
    with raises("weight has 5 elements"):
        ops.layer_norm(x, draw(5))


def statistics():
    running = [torch.ones(3, device=DEVICE) for _ in range(2)]
    wide = [each.double() for each in running]
    ours = lambda *t: ops.batch_norm(*t, *running)[0]  # noqa: E731
    agree(ours, lambda x, w, b: F.batch_norm(x, *wide, w, b, training=True), draw(2, 3, 5), draw(3), draw(3))
    torch.testing.assert_close(running, wide, check_dtype=False)


def opcheck():
    ids = torch.tensor([[1, 4, 1]], device=DEVICE)
    for name, args, params in [
        ("add_rms_norm", (draw(2, 3, 20), draw(2, 3, 20), draw(20)), {"eps": 0.1}),
        ("layer_norm", (draw(4, 9), None, draw(9)), {}),
        ("embedding", (draw(5, 4), ids), {}),
        ("accumulate", (draw(6, grad=False), draw(6, grad=False)), {}),
        ("windows", (draw(2, 22),), {"step": 3}),
    ]:
        getattr(ops, name)
        torch.library.opcheck(getattr(torch.ops.ops, name).default, args, params)


def compiled():
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend(os.environ.get("COMPILE_BACKEND", "aot_eager"))(graph, inputs)

    def block(x, weight, state, norm, product, accumulate):
        y, added = norm(x, x.sin(), weight)
        accumulate(state, weight.detach())
        return product(y, weight.expand(3, -1).mT), added

    ours = torch.compile(
        lambda x, w: block(x, w, state, ops.add_rms_norm, ops.matmul, ops.accumulate),
        fullgraph=True,
        dynamic=True,
        backend=backend,
    )
    for shape in ((4, 5, 20), (6, 7, 24)):
        state, twin, weight = (
            torch.zeros(shape[-1], device=DEVICE),
            torch.zeros(shape[-1], device=DEVICE),
            draw(shape[-1]),
        )
        agree(ours, lambda x, w: block(x, w, twin, add_rms_norm, torch.matmul, torch.Tensor.add_), draw(*shape), weight)  # noqa: B023
        torch.testing.assert_close(state, twin)
    assert len(graphs) == 1, "a new shape was compiled again"


def modes():
    seen = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(str(function))
            return function(*args, **(kwargs or {}))

    a, b = draw(3, 5, grad=False), draw(5, 2, grad=False)
    with Watch():
        ops.matmul(a, b)
    assert seen == ["ops.matmul.default"], seen
    assert torch.ops.ops.matmul(a.to("meta"), b.to("meta")).shape == (3, 2)


torch.manual_seed(0)
for check in sys.argv[2:]:
    globals()[check]()
print("passed")
