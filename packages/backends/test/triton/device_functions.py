"""Holds the package's device functions against PyTorch: on a GPU, in the interpreter, or by compiling them alone."""

import sys
from pathlib import Path

import torch
import triton
import triton.language as tl

sys.path += [str(Path(__file__).parents[2] / "src" / folder) for folder in ("tile-machine", "triton")]

from package import _cuda, _host  # noqa: E402
from package import _device as ek  # noqa: E402
from package import _runtime as rt  # noqa: E402
from package._arguments import DTYPE_NAMES  # noqa: E402


@triton.jit
def _apply(x, xs, y, ys, F: tl.constexpr, N: tl.constexpr, R: tl.constexpr, INDEX: tl.constexpr, CHAINED: tl.constexpr):
    row = tl.arange(0, 2)[:, None]
    v = tl.load(x + row * N + tl.arange(0, N)[None, :])
    if F == "narrow" or F == "wide":
        v = ek.smallest_lanes(v, R, F == "narrow")
    elif F == "up" or F == "down":
        v = ek.linear_scan(v * 0 + 0.5, v, tl.full((2, 1), 3.0, v.dtype), 1, F == "down")
    elif F == "last":
        v = ek.last_lane(tl.associative_scan(v, 1, ek.maximum, True), 1, True)[:, None]
    elif F == "largest":
        v = ek.largest(v, 1)[:, None]
    elif F == "to_i64":
        v = ek.to_i64(v)
    elif F == "e5m2":
        v = ek.to_f8e5m2(v).to(tl.float32)
    elif F == "e4m3":
        v = v.to(tl.float8e4nv).to(tl.float32)
    elif F == "uniform":
        v = ek.uniform(tl.full((), -7, tl.int64), v)
    elif F == "fast":
        v = ek.fast_exp(v) + ek.fast_tanh(v) + ek.fast_sigmoid(v)
    elif F == "exact":
        v = ek.erfc(v) + ek.power(tl.full((), 2.0, v.dtype), v) + ek.fmod(v, v * 0 + 0.25) + ek.rint(v) + tl.cos(v)
    elif F == "dot":
        v = ek.dot(v.to(tl.int8), tl.trans(v).to(tl.int8), tl.zeros((2, 2), tl.int64))
    elif F == "dot8":
        v = ek.dot(v.to(tl.float8e4nv), tl.trans(v).to(tl.float8e4nv), tl.zeros((2, 2), tl.float32))
    if F == "atomic":
        tl.store(y + row, -float("inf"))
        tl.debug_barrier()
        ek.atomic_max(tl.broadcast_to(y + row, (2, N)), v)
    else:
        tl.store(y + row * R + tl.arange(0, R)[None, :], v)


def _recurrence(x):
    state, steps = 3.0, []
    for column in x.T:
        steps.append(state := 0.5 * state + column)
    return torch.stack(steps, 1)


def _cases():
    torch.manual_seed(0)
    x, small = torch.randn(2, 64), torch.randint(-5, 5, (2, 64))
    wide = torch.randint(-(2**63), 2**63 - 1, (2, 32)).repeat(1, 2).index_fill(1, torch.tensor([0, 9]), 2**63 - 1)
    spoiled = x.index_put((torch.tensor(0), torch.tensor(5)), -torch.tensor(torch.nan))
    limits = torch.tensor([[torch.nan, torch.inf, -1e30, -2.9], [61439, 61440, -500, 0.1]])
    whole = torch.tensor([[0, 2**63 - 1, -(2**63), -2], [61439, 61440, -500, 0]])
    for ranks in (1, 4, 32, 64):
        yield "narrow", small * 429496729, small.argsort(stable=True)[:, :ranks]
        yield "wide", wide, wide.argsort(stable=True)[:, :ranks]
    yield "up", x, _recurrence(x)
    yield "down", x, _recurrence(x.flip(1)).flip(1)
    for name in ("last", "largest", "atomic"):
        yield name, spoiled, spoiled.amax(1, keepdim=True)
    yield "to_i64", limits, whole
    yield "e5m2", limits, limits.to(torch.float8_e5m2).float()
    yield "e4m3", limits, limits.clamp(-448, 448).to(torch.float8_e4m3fn).float()
    yield "uniform", wide, torch.tensor([[_host.uniform(-7, at) for at in row] for row in wide.tolist()])
    yield "fast", x, x.exp() + x.tanh() + x.sigmoid()
    for v in (x, x.double()):
        yield "exact", v, v.erfc() + 2**v + v.fmod(0.25) + v.round() + v.cos()
    yield "dot", small, small @ small.T
    yield "dot8", small.float(), (small @ small.T).float()


def _operator(name, x, want):
    def plan(call, source):
        result = call.output(DTYPE_NAMES[want.dtype], (want.numel(),))
        constants = map(rt.Constant, (name, x.shape[1], want.shape[1]))
        call.launch(
            _apply, rt.Pointer(source), rt.Pointer(result), *constants, programs=1, warps=2, stages=1, narrow=True
        )

    return rt.Operator(name, [rt.TensorRule("x", DTYPE_NAMES[x.dtype], ("N",))], [], (), {(): plan})


def wrong_results(device):
    faults = []
    for name, x, want in _cases():
        got = _operator(name, x, want).run([x.flatten().to(device)], []).cpu().view(want.shape)
        slack = 2e-3 if name == "fast" else 1e-5
        if not (got.allclose(want, slack, slack, equal_nan=True) if want.is_floating_point() else got.equal(want)):
            faults.append(f"{name}: {got} is not {want}")
    return faults


def compiled_count():
    launches = [_operator(name, x, want).plan([x.flatten()], []).launches[0] for name, x, want in _cases()]
    return len({_cuda.compile_launch(launch, _cuda.Gpu(90, 2**17))[0].hash for launch in launches})
