"""What `_special` needs of cuTile."""

from typing import Any

import cuda.tile as lang
from cuda.tile import astype as convert
from cuda.tile import floor, function, sin

__all__ = ["Tile", "constant", "convert", "floor", "function", "lang", "polynomial", "sin"]

Tile = Any


def constant(value: Any) -> Any:
    return value


@function
def polynomial(x: Tile, coefficients: tuple[float, ...]) -> Tile:
    total = lang.full((), coefficients[0], x.dtype)
    for coefficient in lang.static_iter(coefficients[1:]):
        total = total * x + coefficient
    return total
