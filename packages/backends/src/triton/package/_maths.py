"""Elementwise functions that kernels call, where Triton has none or its own differs from the spec language."""

import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from ._combining import HIGHEST

LOG2_E = tl.constexpr(1.4426950408889634)
LOWEST = tl.constexpr(-(2**63))


@triton.jit
def follow_previous_kernel(CHAINED: tl.constexpr) -> None:
    """A kernel is launched early, and waits here until the one before it on the stream has finished."""
    if CHAINED:
        gdc_wait()
        gdc_launch_dependents()


@triton.jit
def _instruction(x: tl.tensor, TEXT: tl.constexpr) -> tl.tensor:
    return tl.inline_asm_elementwise(TEXT, "=f,f", [x], tl.float32, True, 1)


@triton.jit
def _moved(x: tl.tensor) -> tl.tensor:
    return tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [x], x.dtype, True, 2)


@triton.jit
def in_registers(left: tl.tensor, right: tl.tensor) -> tl.tensor:
    """A copy of a dot's operand, which spares shared memory. ptxas miscompiles one that has the result's shape."""
    if left.shape[0] == 64 and right.shape[1] < left.shape[1] and left.shape[1] <= 128:
        left = _moved(left)
    return left


@triton.jit
def fast_exp2(x: tl.tensor) -> tl.tensor:
    return _instruction(x, "ex2.approx.ftz.f32 $0, $1;")


@triton.jit
def fast_exp(x: tl.tensor) -> tl.tensor:
    return fast_exp2(x * LOG2_E)


@triton.jit
def fast_tanh(x: tl.tensor) -> tl.tensor:
    return _instruction(x, "tanh.approx.f32 $0, $1;")


@triton.jit
def fast_sigmoid(x: tl.tensor) -> tl.tensor:
    return _instruction(1.0 + fast_exp2(x * -LOG2_E), "rcp.approx.ftz.f32 $0, $1;")


@triton.jit
def sigmoid(x: tl.tensor) -> tl.tensor:
    return 1.0 / (1.0 + libdevice.exp(-x))


@triton.jit
def exp(x: tl.tensor) -> tl.tensor:
    return libdevice.exp(x)


@triton.jit
def expm1(x: tl.tensor) -> tl.tensor:
    return libdevice.expm1(x)


@triton.jit
def log1p(x: tl.tensor) -> tl.tensor:
    return libdevice.log1p(x)


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    return libdevice.tanh(x)


@triton.jit
def erfc(x: tl.tensor) -> tl.tensor:
    return libdevice.erfc(x)


@triton.jit
def lgamma(x: tl.tensor) -> tl.tensor:
    return libdevice.lgamma(x)


@triton.jit
def rint(x: tl.tensor) -> tl.tensor:
    return libdevice.rint(x)


@triton.jit
def power(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    x, y = tl.broadcast(x, y)
    return libdevice.pow(x, y)


@triton.jit
def fmod(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    x, y = tl.broadcast(x, y)
    return libdevice.fmod(x, y)


@triton.jit
def uniform(seed: tl.tensor, position: tl.tensor) -> tl.tensor:
    seed, position = tl.broadcast(seed, position)
    low, high = (position >> 2).to(tl.uint32), (position >> 34).to(tl.uint32)
    first, second, third, fourth = tl.philox(seed, low, high, low * 0, low * 0, 10)
    odd = (position & 1) != 0
    word = tl.where((position & 2) != 0, tl.where(odd, fourth, third), tl.where(odd, second, first))
    return (word >> 8).to(tl.float32) * 5.9604644775390625e-08


@triton.jit
def to_i64(x: tl.tensor) -> tl.tensor:
    """Truncates and saturates, with NaN as 0."""
    whole = tl.where(tl.abs(x) < 9223372036854775808.0, x, 0.0).to(tl.int64)
    return tl.where(x >= 9223372036854775808.0, HIGHEST, tl.where(x <= -9223372036854775808.0, LOWEST, whole))


@triton.jit
def to_f8e5m2(x: tl.tensor) -> tl.tensor:
    """The hardware saturates, but this type overflows to infinity."""
    bits = x.to(tl.float8e5).to(tl.uint8, bitcast=True)
    return tl.where(tl.abs(x) >= 61440.0, bits & 0x80 | 0x7C, bits).to(tl.float8e5, bitcast=True)
