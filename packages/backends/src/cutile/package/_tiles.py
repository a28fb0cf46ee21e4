"""Functions that kernels call on whole tiles: reductions, scans, sorts and dots."""

import cuda.tile as ct

from ._language import Tile
from ._maths import is_float, maximum, minimum
from ._special import HIGHEST, LOWEST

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
def running_sum(x: Tile, AXIS: int, reverse: bool) -> Tile:
    return ct.scan(x, AXIS, lambda a, b: a + b, 0, reverse=reverse)


@ct.function
def running_product(x: Tile, AXIS: int, reverse: bool) -> Tile:
    return ct.scan(x, AXIS, lambda a, b: a * b, 1, reverse=reverse)


@ct.function
def running_max(x: Tile, AXIS: int, reverse: bool) -> Tile:
    wide = x if is_float(x) else x.astype(ct.int64)
    return ct.scan(wide, AXIS, maximum, float("-inf") if is_float(x) else LOWEST, reverse=reverse).astype(x.dtype)


@ct.function
def running_min(x: Tile, AXIS: int, reverse: bool) -> Tile:
    wide = x if is_float(x) else x.astype(ct.int64)
    return ct.scan(wide, AXIS, minimum, float("inf") if is_float(x) else HIGHEST, reverse=reverse).astype(x.dtype)


@ct.function
def last_lane(x: Tile, AXIS: int, REVERSE: bool) -> Tile:
    """The lane at which a scan ends. It is summed as an integer, which keeps its bits."""
    bits = ct.bitcast(x, ct.int32 if x.dtype == ct.float32 else ct.int64) if is_float(x) else x
    last = ct.sum(ct.where(_is_end(x, AXIS, REVERSE), bits, 0), AXIS)
    return ct.bitcast(last, x.dtype) if is_float(x) else last.astype(x.dtype)


@ct.function
def _is_end(x: Tile, AXIS: int, FIRST: bool) -> Tile:
    """Whether each lane is the first along the axis, or else the last."""
    found = ct.arange(x.shape[AXIS], dtype=ct.int32) == (0 if FIRST else x.shape[AXIS] - 1)
    return ct.reshape(found, ct.static_eval(tuple(size if at == AXIS else 1 for at, size in enumerate(x.shape))))


@ct.function
def _then(factor: Tile, term: Tile, next_factor: Tile, next_term: Tile) -> tuple[Tile, Tile]:
    """A product of factors stops short of infinity, so that a state of 0 stays 0 however fast it would grow."""
    limit = ct.full((), 3e38 if factor.dtype == ct.float32 else 1e308, factor.dtype)
    return minimum(maximum(factor * next_factor, -limit), limit), term * next_factor + next_term


@ct.function
def _then_or_restart(
    factor: Tile, term: Tile, cut: Tile, next_factor: Tile, next_term: Tile, next_cut: Tile
) -> tuple[Tile, Tile, Tile]:
    both, joined = _then(factor, term, next_factor, next_term)
    return both, ct.where(next_cut != 0, next_term, joined), cut | next_cut


@ct.function
def linear_scan(factors: Tile, terms: Tile, carry: Tile, AXIS: int, REVERSE: bool, restarts: Tile = None) -> Tile:
    """Each lane is its factor times the lane before, plus its term. `carry` comes before the first."""
    carried = _is_end(terms, AXIS, not REVERSE) & (True if restarts is None else ~restarts)
    terms = ct.where(carried, factors * carry + terms, terms)
    if restarts is None:
        return ct.scan((factors, terms), AXIS, _then, (1, 0), reverse=REVERSE)[1]
    return ct.scan((factors, terms, restarts.astype(ct.int32)), AXIS, _then_or_restart, (1, 0, 0), reverse=REVERSE)[1]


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
    for level in ct.static_iter(range(1, keys.shape[1].bit_length())):
        for bit in ct.static_iter(range(level - 1, -1, -1)):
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
