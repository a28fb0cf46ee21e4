"""Converts between quantised codes and floats in quicker instructions than a GPU's general conversions."""

import cuda.tile as ct

from ._language import Tile
from ._scans import woven


@ct.function
def small_as_float(x: Tile) -> Tile:
    """An integer of fewer than 22 bits is added to the last digits of 1.5 * 2^23."""
    return ct.bitcast(ct.astype(x, ct.int32) + 0x4B400000, ct.float32) - 12582912.0


@ct.function
def float_as_small(x: Tile, LOWEST: int, HIGHEST: int) -> Tile:
    """Truncates and saturates, with NaN as 0."""
    return ct.astype(ct.minimum(ct.maximum(ct.where(x == x, x, 0.0), LOWEST), HIGHEST), ct.int32)


@ct.function
def nibbles(packed: Tile, DTYPE: Tile, HIGH_FIRST: bool, FLIP: int, OFFSET: int) -> Tile:
    """The two halves of each byte along the last axis, as `(half ^ FLIP) + OFFSET` in a 16-bit float.

    A half goes into the last digits of 128 or of 1024, which is then taken off.
    """
    BITS, BASE = (0x4300, 128) if DTYPE == ct.bfloat16 else (0x6400, 1024)
    byte = ct.astype(ct.bitcast(packed, ct.uint8), ct.uint16)
    low, high = (byte & 15) ^ (BITS | FLIP), (byte >> 4) ^ (BITS | FLIP)
    halves = woven(high if HIGH_FIRST else low, low if HIGH_FIRST else high, len(packed.shape) - 1)
    return ct.bitcast(halves, DTYPE) - ct.full((), BASE - OFFSET, DTYPE)
