"""Functions that kernels call on whole tiles: reductions, sorts and dots."""

import cuda.tile as ct

from ._language import Tile
from ._maths import is_float
from ._special import HIGHEST

FEW_RANKS = 16


@ct.function
def largest(x: Tile, AXIS: int) -> Tile:
    return ct.max(x, AXIS, propagate_nan=is_float(x))


@ct.function
def smallest(x: Tile, AXIS: int) -> Tile:
    return ct.min(x, AXIS, propagate_nan=is_float(x))


@ct.function
def some(x: Tile, AXIS: int) -> Tile:
    return ct.max(x.astype(ct.int32), AXIS) != 0


@ct.function
def every(x: Tile, AXIS: int) -> Tile:
    return ct.min(x.astype(ct.int32), AXIS) != 0


@ct.function
def repeat(x: Tile, COUNT: int) -> Tile:
    """Each element several times in a row, along the last axis."""
    copies = ct.broadcast_to(ct.reshape(x, x.shape + (1,)), x.shape + (COUNT,))
    return ct.reshape(copies, x.shape[:-1] + (x.shape[-1] * COUNT,))


@ct.function
def zero_unless(live: Tile, x: Tile) -> Tile:
    return ct.where(live, x, ct.zeros((), x.dtype))


@ct.function
def _across(x: Tile, GAP: int) -> Tile:
    """For each lane of each row, the lane whose number differs from its own in the bit `GAP`."""
    pairs = ct.reshape(x, (x.shape[0], x.shape[1] // (2 * GAP), 2, GAP))
    return ct.reshape(ct.sum(pairs, 2, keepdims=True) - pairs, x.shape)


@ct.function
def _bitonic(keys: Tile, lanes: Tile, DISTINCT: bool) -> Tile:
    """The lanes of each row in the order of their keys. Distinct keys hold their lane in their low 31 bits."""
    found = ct.broadcast_to(lanes, keys.shape)
    LEVELS = ct.static_eval(keys.shape[1].bit_length() - 1)
    # Unrolling the levels too would take the assembler a minute on a long row.
    for level in range(1, LEVELS + 1):
        for bit in ct.static_iter(range(LEVELS - 1, -1, -1)):
            if bit < level:
                other = _across(keys, 1 << bit)
                wants_less = (lanes >> bit & 1) == (lanes >> level & 1)
                if DISTINCT:
                    keys = ct.where((keys < other) == wants_less, keys, other)
                else:
                    other_lane = _across(found, 1 << bit)
                    stays = ((keys < other) | ((keys == other) & (found < other_lane))) == wants_less
                    keys, found = ct.where(stays, keys, other), ct.where(stays, found, other_lane)
    return keys.astype(ct.int32) & 0x7FFFFFFF if DISTINCT else found


@ct.function
def smallest_lanes(keys: Tile, RANKS: int, NARROW: bool) -> Tile:
    """For each row along the last axis, the lanes of its least keys, in order; of equal keys the first."""
    COUNT = keys.shape[-1]
    rows = ct.reshape(keys, (-1, COUNT)).astype(ct.int64)
    lanes = ct.arange(COUNT, dtype=ct.int32)[None, :]
    if NARROW:
        rows = rows << 31 | lanes.astype(ct.int64)
    if RANKS > FEW_RANKS:
        return ct.extract(_bitonic(rows, lanes, NARROW), (0, 0), (rows.shape[0], RANKS))
    ranks = ct.arange(RANKS, dtype=ct.int32)[None, :]
    found = ct.zeros((rows.shape[0], RANKS), ct.int32)
    left = ct.broadcast_to(lanes, rows.shape)
    for rank in ct.static_iter(range(RANKS)):
        least = ct.min(rows, 1, keepdims=True)
        if NARROW:
            lane = least.astype(ct.int32) & 0x7FFFFFFF
        else:
            lane = ct.min(ct.where(rows == least, left, COUNT), 1, keepdims=True)
        found = ct.where(ranks == rank, lane, found)
        rows, left = ct.where(lanes == lane, HIGHEST, rows), ct.where(lanes == lane, COUNT, left)
    return found


@ct.function
def dot(left: Tile, right: Tile, total: Tile) -> Tile:
    """`total` plus a product of integers."""
    if left.dtype == ct.int8 or left.dtype == ct.uint8:
        return total + ct.mma(left, right, ct.zeros(total.shape, ct.int32)).astype(total.dtype)
    return total + ct.sum(left.astype(total.dtype)[:, :, None] * right.astype(total.dtype)[None, :, :], 1)
