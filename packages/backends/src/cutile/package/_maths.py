"""Elementwise functions that kernels call, where cuTile's own differ from the spec language or need options."""

import cuda.tile as ct

from ._language import Tile

LOG2_E = 1.4426950408889634


@ct.function
def scalar(value: Tile, dtype: Tile) -> Tile:
    """cuTile works out a constant with no axes as Python would, and refuses to divide it by 0 or to let it wrap."""
    return ct.reshape(ct.full((1,), value, dtype), ())


@ct.function
def is_float(x: Tile) -> bool:
    return x.dtype == ct.float32 or x.dtype == ct.float64


@ct.function
def fast_exp2(x: Tile) -> Tile:
    return ct.exp2(x, flush_to_zero=True)


@ct.function
def fast_exp(x: Tile) -> Tile:
    return fast_exp2(x * LOG2_E)


@ct.function
def fast_tanh(x: Tile) -> Tile:
    return ct.tanh(x, rounding_mode=ct.RoundingMode.APPROX)


@ct.function
def fast_sigmoid(x: Tile) -> Tile:
    return ct.truediv(1.0, 1.0 + fast_exp2(x * -LOG2_E), rounding_mode=ct.RoundingMode.APPROX, flush_to_zero=True)


@ct.function
def fast_divide(x: Tile, y: Tile) -> Tile:
    return ct.truediv(x, y, rounding_mode=ct.RoundingMode.FULL)


@ct.function
def fast_sqrt(x: Tile) -> Tile:
    return ct.sqrt(x, rounding_mode=ct.RoundingMode.APPROX)


@ct.function
def fmod(x: Tile, y: Tile) -> Tile:
    size = ct.abs(x) % ct.abs(y)
    return ct.where((x == 0.0) & (size == 0.0), x, ct.where(x < 0.0, size * -1.0, size))


@ct.function
def maximum(a: Tile, b: Tile) -> Tile:
    return ct.maximum(a, b, propagate_nan=is_float(a))


@ct.function
def minimum(a: Tile, b: Tile) -> Tile:
    return ct.minimum(a, b, propagate_nan=is_float(a))


@ct.function
def to_f8e5m2(x: Tile) -> Tile:
    """The hardware saturates, but this type overflows to infinity."""
    bits = ct.bitcast(x.astype(ct.float8_e5m2), ct.uint8)
    return ct.bitcast(ct.where(ct.abs(x) >= 61440.0, bits & 0x80 | 0x7C, bits), ct.float8_e5m2)
