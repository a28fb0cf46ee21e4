"""Times each example beside its plain form. Give it the folder into which the package `ops` was built."""

import statistics
import sys
import time

import torch

sys.path.insert(0, sys.argv[1])
import ops  # noqa: E402

GPU = torch.cuda.is_available()
DEVICE, DTYPE = ("cuda", torch.bfloat16) if GPU else ("cpu", torch.float32)
ROUNDS = 9

torch.set_grad_enabled(False)


def seconds(call, repeats):
    """The host's share counts, where it is longer than the device's."""
    wait = torch.cuda.synchronize if GPU else lambda: None
    wait()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    wait()
    return (time.perf_counter() - start) / repeats


def compare(title, ours, other_name, other):
    """The two take turns, and each figure is the median of the rounds."""
    repeats = max(1, round(0.01 / min(seconds(call, 1) for call in (ours, other, ours, other))))
    rounds = [[seconds(call, repeats) for call in (ours, other)] for _ in range(ROUNDS)]
    mine, theirs = (1e6 * statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"{title}: {mine:.0f} us; {other_name}: {theirs:.0f} us; ratio {mine / theirs:.2f}", flush=True)


def normal(*shape, dtype=DTYPE):
    return torch.randn(*shape, device=DEVICE, dtype=dtype)


def agree(got, wanted):
    scale = wanted.float().abs().max().item()
    torch.testing.assert_close(got, wanted, rtol=0, atol=scale * (2e-2 if got.dtype == torch.bfloat16 else 1e-5))


def convolution():
    x, weight = normal(128 if GPU else 4, 28, 28, 128), normal(128, 3, 3, 128)
    calls = (lambda: ops.im2col_conv(x, weight, pad=1)), (lambda: ops.conv2d(x, weight, pad=1))
    agree(calls[0](), calls[1]())
    compare(f"im2col_conv {list(x.shape)}", calls[0], "conv2d", calls[1])


def blocked(m, k, n):
    a, b = normal(m, k), normal(k, n)
    panels = b.unflatten(1, (-1, 256)).transpose(0, 1).contiguous()
    agree(ops.blocked_matmul(a, panels), ops.matmul(a, b))
    compare(f"blocked_matmul {m}x{k}x{n}", lambda: ops.blocked_matmul(a, panels), "matmul", lambda: ops.matmul(a, b))


def experts(m, k, n, count):
    x, weights = normal(m, k), [normal(n, k) for _ in range(count)]
    stacked, starts = torch.stack(weights), torch.linspace(0, m, count + 1, device=DEVICE).int()
    calls = (lambda: ops.expert_matmul(x, weights, starts)), (lambda: ops.grouped_matmul(x, stacked, starts))
    agree(calls[0](), calls[1]())
    compare(f"expert_matmul {m}x{k}x{n}, {count} experts", calls[0], "grouped_matmul", calls[1])


def optimiser(width):
    """The 200 tensors of a transformer with 12 layers."""
    layer = [(width, width)] * 4 + [(4 * width, width), (width, 4 * width), (4 * width,)] + [(width,)] * 9
    shapes = 12 * layer + [(30522, width), (512, width), (2, width), (width, width)] + [(width,)] * 4
    weights, means, powers, grads = ([normal(*shape, dtype=torch.float32).abs() for shape in shapes] for _ in range(4))
    copies = [[tensor.clone() for tensor in tensors] for tensors in (weights, means, powers)]
    steps = [torch.tensor(3.0, device=DEVICE) for _ in shapes]
    options = dict(lr=1e-3, beta1=0.9, beta2=0.999, weight_decay=0.01, eps=1e-8, amsgrad=False, maximize=False)

    def ours():
        ops.multi_adamw(weights, means, powers, grads, step=3)

    def fused():
        torch._fused_adamw_(copies[0], grads, copies[1], copies[2], [], steps, **options)

    ours(), fused()
    for got, wanted in zip(weights + means + powers, sum(copies, []), strict=True):
        agree(got, wanted)
    elements = sum(weight.numel() for weight in weights)
    compare(f"multi_adamw, {len(shapes)} tensors, {elements / 1e6:.1f} M elements", ours, "PyTorch's fused", fused)


print(torch.cuda.get_device_name() if GPU else f"CPU, {torch.get_num_threads()} threads", DTYPE)
convolution()
for sizes in [(4096, 4096, 4096), (16, 8192, 8192)] if GPU else [(1024, 1024, 1024), (4, 4096, 4096)]:
    blocked(*sizes)
experts(*((16384, 2048, 1536, 64) if GPU else (512, 1024, 512, 16)))
for width in (768, 256) if GPU else (256, 64):
    optimiser(width)
