"""How two values combine, in registers and in memory."""

import triton
import triton.language as tl

HIGHEST = tl.constexpr(2**63 - 1)


@triton.jit
def maximum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def minimum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.minimum(a, b, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def multiply(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a * b


@triton.jit
def _with_nan(x: tl.tensor, SIGN: tl.constexpr) -> tl.tensor:
    """Triton's atomics order floats by their bits, so a NaN wins only with the right sign."""
    if x.dtype == tl.float32:
        x = tl.where(x != x, tl.full((), -1 if SIGN else 2**31 - 1, tl.int32).to(tl.float32, bitcast=True), x)
    elif x.dtype == tl.float64:
        x = tl.where(x != x, tl.full((), -1 if SIGN else HIGHEST, tl.int64).to(tl.float64, bitcast=True), x)
    return x


@triton.jit
def atomic_add(pointers: tl.tensor, x: tl.tensor, mask: tl.tensor = None) -> None:
    tl.atomic_add(pointers, x, mask, sem="relaxed")


@triton.jit
def atomic_max(pointers: tl.tensor, x: tl.tensor, mask: tl.tensor = None) -> None:
    tl.atomic_max(pointers, _with_nan(x, False), mask, sem="relaxed")


@triton.jit
def atomic_min(pointers: tl.tensor, x: tl.tensor, mask: tl.tensor = None) -> None:
    tl.atomic_min(pointers, _with_nan(x, True), mask, sem="relaxed")
