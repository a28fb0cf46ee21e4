"""What `_special` needs of Weft. A function with no model of its own is compiled in its caller's."""

import math
from typing import Any, TypeAlias

import triton.language as lang
from triton import constexpr_function
from triton import jit as function
from triton.language import constexpr as constant

__all__ = ["Tile", "constant", "convert", "exactly", "floor", "function", "lang", "polynomial", "sin"]

Tile: TypeAlias = lang.tensor

QUARTER_TURN = constant(math.pi / 2)
QUARTER_TURN_REST = constant(6.123233995736766e-17)
SINE = constant(tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1)))
COSINE = constant(tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1)))


@function
def convert(x: Tile, DTYPE: lang.constexpr) -> Tile:
    return x.to(DTYPE)


@function
def exactly(VALUE: lang.constexpr, DTYPE: lang.constexpr) -> Tile:
    return lang.full((), VALUE, DTYPE)


@constexpr_function
def _count(items: Any) -> int:
    return len(items)


@constexpr_function
def _item(items: Any, at: int) -> float:
    return items[at]


@function
def polynomial(x: Tile, COEFFICIENTS: lang.constexpr) -> Tile:
    total = lang.full((), _item(COEFFICIENTS, 0), x.dtype)
    for at in lang.static_range(1, _count(COEFFICIENTS)):
        total = total * x + _item(COEFFICIENTS, at)
    return total


@function
def floor(x: Tile) -> Tile:
    """From 2^52 every float is whole."""
    small = lang.abs(x) < 4503599627370496.0
    whole = lang.where(small, x, 0.0).to(lang.int64).to(x.dtype)
    return lang.where(small & (whole != x), lang.where(whole > x, whole - 1.0, whole), x)


@function
def _reduced(x: Tile, turns: Tile) -> Tile:
    """The angle less some quarter turns, and `turns` plus their number. The remainder of floats is exact."""
    quarter = lang.full((), QUARTER_TURN, lang.float64)
    angle = x % quarter
    angle = lang.where(lang.abs(angle) * 2.0 > quarter, angle - lang.where(x < 0.0, -quarter, quarter), angle)
    count = floor((x % (4.0 * quarter) - angle) / quarter + 0.5)
    return angle - (x - angle) / quarter * QUARTER_TURN_REST, turns + lang.where(x == x, count, 0.0).to(lang.int32)


@function
def turned_sine(x: Tile, TURNS: lang.constexpr) -> Tile:
    """The sine of `x` plus some quarter turns. Its error is about 2^-53 plus 2^-106 times `x`."""
    angle, turns = _reduced(x.to(lang.float64), lang.full((), TURNS, lang.int32))
    angle, turns = _reduced(angle, turns)
    square = angle * angle
    value = lang.where((turns & 1) == 0, angle * polynomial(square, SINE), polynomial(square, COSINE))
    return lang.where((turns & 2) == 0, value, value * -1.0).to(x.dtype)


@function
def sin(x: Tile) -> Tile:
    return lang.where(x == 0.0, x, turned_sine(x, 0))
