"""What `_special` needs of cuTile."""

import struct
from typing import Any

import cuda.tile as lang
from cuda.tile import astype as convert
from cuda.tile import floor, function, sin

__all__ = ["Tile", "constant", "convert", "exactly", "floor", "function", "lang", "polynomial", "sin"]

Tile = Any


def constant(value: Any) -> Any:
    """Floats are held as text, for `exactly`."""
    if isinstance(value, tuple):
        return tuple(map(constant, value))
    return repr(value) if isinstance(value, float) else value


@function
def exactly(TEXT: str, DTYPE: Any) -> Tile:
    """cuTile rounds every Python float to `f32`, so an `f64` is made from its bits."""
    if DTYPE == lang.float32:
        return lang.full((), lang.static_eval(float(TEXT)), DTYPE)
    bits = lang.static_eval(struct.unpack("q", struct.pack("d", float(TEXT)))[0])
    return lang.bitcast(lang.reshape(lang.full((1,), bits, lang.int64), ()), DTYPE)


@function
def polynomial(x: Tile, COEFFICIENTS: tuple[str, ...]) -> Tile:
    total = exactly(COEFFICIENTS[0], x.dtype)
    for coefficient in lang.static_iter(COEFFICIENTS[1:]):
        total = total * x + exactly(coefficient, x.dtype)
    return total
