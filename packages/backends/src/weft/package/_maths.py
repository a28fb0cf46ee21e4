"""Elementwise functions that Weft lacks, and the checks of a kernel."""

import triton
import triton.language as tl

from ._language import floor, turned_sine
from ._special import expm1, rint


@triton.jit
def require(holds: tl.tensor, fault: tl.tensor, NUMBER: tl.constexpr) -> None:
    """Leaves the check's number for the host, unless it holds on every lane."""
    failed = (~holds).to(tl.int32)
    for _ in tl.static_range(len(holds.shape)):
        failed = tl.max(failed, 0)
    tl.store(fault, NUMBER, mask=failed != 0)


@triton.jit
def ceil(x: tl.tensor) -> tl.tensor:
    above = floor(x * -1.0) * -1.0
    return tl.where(above == 0.0, x * 0.0, above)


@triton.jit
def cos(x: tl.tensor) -> tl.tensor:
    return turned_sine(x, 1)


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    below = expm1(tl.abs(x) * -2.0)
    size = tl.abs(below) / (below + 2.0)
    return tl.where(x == 0.0, x, tl.where(x < 0.0, size * -1.0, size))


@triton.jit
def log2(x: tl.tensor) -> tl.tensor:
    """Exact at powers of two."""
    wide = x.to(tl.float64)
    near = tl.log(wide) * 1.4426950408889634
    return tl.where(tl.exp2(rint(near)) == wide, rint(near), near).to(x.dtype)


@triton.jit
def power(base: tl.tensor, exponent: tl.tensor) -> tl.tensor:
    """C's `pow`. A small whole power of a whole number is exact."""
    x, y = base.to(tl.float64), exponent.to(tl.float64)
    size = tl.where((y == 0.0) | (tl.abs(x) == 1.0), 1.0, tl.exp2(y * log2(tl.abs(x))))
    whole = floor(y) == y
    size = tl.where(whole & (y > 0.0) & (floor(x) == x) & (size < 2.0**40), rint(size), size)
    negative = x.to(tl.int64, bitcast=True) < 0
    signed = tl.where(negative & (tl.abs(y % 2.0) == 1.0), size * -1.0, size)
    undefined = (x < 0.0) & ~whole & ((x > float("-inf")) | (y != y))
    return tl.where(undefined, float("nan"), signed).to(base.dtype)


@triton.jit
def fmod(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return x % y
