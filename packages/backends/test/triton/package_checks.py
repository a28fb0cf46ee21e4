"""Uses a generated package as a caller does. Each check runs on the CPU in the interpreter, or on a GPU."""

import importlib
import sys
import unittest

import torch

expect = unittest.TestCase()


def close(got, want, slack=1e-5):
    torch.testing.assert_close(got.double(), want.double(), rtol=slack, atol=slack)


def refused(message):
    return expect.assertRaisesRegex(ValueError, message)


def imports_lazily(ops):
    expect.assertNotIn("ops._kernels_softmax", sys.modules)
    expect.assertIn("Softmax over the last axis", ops.softmax.__doc__)
    expect.assertNotIn("ops._kernels_matmul", sys.modules)


def names_bad_arguments(ops):
    x = torch.ones(2, 3)
    with refused("x must be a PyTorch tensor, not list"):
        ops.softmax([1.0])
    with refused("x must be bf16 or f16 or f32, but it is f64"):
        ops.softmax(x.double())
    with refused("b must be f32, as a is, but it is f16"):
        ops.matmul(x, x.T.half())
    with refused(r"b must have 2 axes, \[K, N\]"):
        ops.matmul(x, x[0])
    with refused(r"\bb\b"):
        ops.matmul(x, x)
    with refused("x must be on .*, but it is on meta"):
        ops.softmax(x.to("meta"))
    with refused("eps must be a number"):
        ops.layer_norm(x, eps="small")
    with refused("ignore_index must be an integer"):
        ops.cross_entropy(x, torch.zeros(2, dtype=torch.int64), ignore_index=1.0)
    with refused(r"axes \*M of labels must be \[2\]"):
        ops.cross_entropy(x, torch.zeros(1, 2, dtype=torch.int64))


def merges_starred_axes(ops):
    x = torch.randn(2, 3, 4, 8)
    for view in (x, x[0, 0, 0], x.transpose(0, 2), x[:, :2], x[..., 1:], x[:, :0], x[:1].expand(5, 3, 4, 8)):
        close(ops.softmax(view), view.softmax(-1))


def refuses_overlap(ops):
    state, grad = torch.rand(4, 6), torch.rand(6)
    ops.adamw(state[0], state[1], state[2], grad, step=1)
    before = state.clone()
    with refused("weight is updated in place, but it overlaps power"):
        ops.adamw(state[0], state[1], state[0], grad, step=1)
    with refused("mean is updated in place, but it overlaps itself"):
        ops.adamw(state[0], state[1, :1].expand(6), state[2], grad, step=1)
    close(state, before, 0)


def updates_interleaved_views(ops):
    state = torch.rand(3, 5, 4)
    views = [state[:, :4, at] for at in range(4)]
    copies = [view.clone() for view in views]
    for step in (1, 2):
        for tensors in (views, copies):
            expect.assertIsNone(ops.adamw(*tensors, step=step, lr=0.1 * step))
    close(torch.stack(views), torch.stack(copies))


def follows_params(ops):
    x = torch.randn(3, 16)
    for eps in (1e-5, 4.0, 1e-5):
        close(ops.layer_norm(x, eps=eps), torch.nn.functional.layer_norm(x, [16], eps=eps))


def keeps_few_layouts(ops):
    ops.softmax(torch.ones(1))
    runtime = sys.modules["ops._runtime"]
    for length in range(runtime.LAYOUTS_KEPT + 9):
        ops.softmax(torch.ones(0, length))
    expect.assertEqual(len(sys.modules["ops._kernels_softmax"].OPERATOR._bound), runtime.LAYOUTS_KEPT)


def multiplies_any_layout(ops):
    """Aligned views go through descriptors, also when transposed. The NaN around them must stay unread."""

    def view(rows, columns, first):
        whole = torch.full((rows + 8, columns + 16), torch.nan, dtype=torch.bfloat16)
        return whole[:rows, first : first + columns].normal_()

    for first in (8, 1):
        for a, b in ((view(136, 72, first), view(72, 40, first)), (view(72, 136, first).T, view(40, 72, first).T)):
            close(ops.matmul(a, b), a.double() @ b.double(), 1e-2)


def keeps_sequences_apart(ops):
    q, k, v = (torch.randn(90, 2, 32, dtype=torch.bfloat16) for _ in range(3))
    k[21:] = v[21:] = torch.nan
    out = ops.varlen_attention(q, k, v, torch.tensor([0, 21, 90], dtype=torch.int32))
    heads = (t[:21].transpose(0, 1).double() for t in (q, k, v))
    close(out[:21], torch.nn.functional.scaled_dot_product_attention(*heads, is_causal=True).transpose(0, 1), 2e-2)


def unpacks_bytes(ops):
    for rows, groups, group in ((1, 3, 64), (1, 5, 6), (19, 3, 64), (19, 5, 24)):
        x, scales = torch.randn(rows, groups * group).half(), torch.rand(21, groups).half() / 8
        packed = torch.randint(0, 256, (21, groups * group // 2), dtype=torch.uint8)
        codes = torch.stack([packed & 15, packed >> 4], -1).flatten(1)
        weight = (codes.double() - 8) * scales.double().repeat_interleave(group, 1)
        close(ops.int4_matmul(x, packed, scales), x.double() @ weight.T, 1e-2)


def uses_the_current_stream(ops):
    x, side = torch.zeros(4, 64), torch.cuda.Stream()
    wanted = torch.randn(4, 64)
    ops.softmax(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(50_000_000)
        y = ops.softmax(x.copy_(wanted))
    torch.cuda.synchronize()
    close(y, wanted.softmax(-1))


def replays_in_a_graph(ops):
    x, weight = torch.randn(2, 70000), torch.randn(64, 64, dtype=torch.bfloat16)
    graph = torch.cuda.CUDAGraph()
    ops.softmax(x), ops.matmul(weight, weight)
    with torch.cuda.graph(graph):
        y, square = ops.softmax(x), ops.matmul(weight, weight)
    x.normal_(), weight.normal_()
    graph.replay()
    close(y, x.softmax(-1))
    close(square, weight.double() @ weight.double(), 1e-2)


def launches_through_the_public_interface(ops):
    cuda = importlib.import_module("ops._cuda")
    direct, cuda.DIRECT = cuda.DIRECT, False
    try:
        a = torch.randn(152, 152, dtype=torch.bfloat16)
        close(ops.matmul(a, a), a.double() @ a.double(), 1e-2)
        close(ops.layer_norm(a, eps=0.5), torch.nn.functional.layer_norm(a.double(), [152], eps=0.5), 1e-2)
    finally:
        cuda.DIRECT = direct


def fails_on_a_bad_index(ops):
    ops.cross_entropy(torch.ones(2, 3), torch.tensor([0, 3])).cpu()


def run(check, folder, device):
    sys.path.insert(0, folder)
    torch.manual_seed(0)
    with torch.device(device):
        globals()[check](importlib.import_module("ops"))


def count_compiles(folder, lengths):
    """How many kernels these row lengths need on sm_90. It compiles none."""
    sys.path.insert(0, folder)
    operator = importlib.import_module("ops._kernels_softmax").OPERATOR
    variant_of = importlib.import_module("ops._cuda").variant_of
    plans = (operator.plan([torch.empty(8, n, dtype=torch.bfloat16, device="meta")], []) for n in range(1, lengths + 1))
    return len({variant_of(launch, launch.parameters()) for plan in plans for launch in plan.launches})
