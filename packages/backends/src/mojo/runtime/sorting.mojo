"""The first ranks of a stable order. Keys that cannot beat the worst one kept are passed over a vector at a time."""

from std.memory import stack_allocation

from .lanes import first_lanes, lane_bits, lowest_bit, max, min
from .target import LANES
from .types import *

# Up to so many ranks, each newcomer is inserted in its place.
comptime FEW_RANKS = 64
comptime FEW_KEYS = 512


@always_inline
def _key[dtype: DType](keys: At[dtype], order: At[I64], rank: Int) -> Scalar[dtype]:
    return keys[unsafe_offset=order[unsafe_offset=rank]]


@always_inline
def _next_below[dtype: DType](keys: At[dtype], var at: Int, count: Int, bound: Scalar[dtype]) -> Int:
    """The next position from `at` whose key is below the bound, or `count`."""
    while at + LANES <= count:
        var lanes = lane_bits(keys.unsafe_offset(at).unsafe_load[width=LANES]().lt(bound))
        if lanes != 0:
            return at + lowest_bit(lanes)
        at += LANES
    while at < count and keys[unsafe_offset=at] >= bound:
        at += 1
    return at


@always_inline
def _insert[dtype: DType](order: At[I64], var kept: Int, keys: At[dtype], position: Int):
    while kept > 0 and _key(keys, order, kept - 1) > keys[unsafe_offset=position]:
        order[unsafe_offset=kept] = order[unsafe_offset=kept - 1]
        kept -= 1
    order[unsafe_offset=kept] = position


def _sort_positions[dtype: DType](order: At[I64], spare: At[I64], count: Int, keys: At[dtype]):
    """A byte at a time from the lowest, over only the bytes in which the keys differ."""
    if count <= FEW_RANKS:
        for at in range(1, count):
            _insert(order, at, keys, order[unsafe_offset=at])
        return
    var low = _key(keys, order, 0)
    var high = low
    for at in range(count):
        low = min(low, _key(keys, order, at))
        high = max(high, _key(keys, order, at))
    var source = order
    var target = spare
    var starts = stack_allocation[257, I64]()
    var shift = UInt64(0)
    while shift < 64 and (Int(high) - Int(low)).cast[U64]() >> shift != 0:
        for digit in range(257):
            starts[unsafe_offset=digit] = 0
        for at in range(count):
            starts[unsafe_offset=((Int(_key(keys, source, at)) - Int(low)) >> Int(shift) & 255) + 1] += 1
        for digit in range(1, 256):
            starts[unsafe_offset=digit] += starts[unsafe_offset=digit - 1]
        for at in range(count):
            var start = starts.unsafe_offset((Int(_key(keys, source, at)) - Int(low)) >> Int(shift) & 255)
            target[unsafe_offset=start[]] = source[unsafe_offset=at]
            start[] += 1
        source, target = target, source
        shift += 8
    if source != order:
        for at in range(count):
            order[unsafe_offset=at] = source[unsafe_offset=at]


def _rank_by_counting[dtype: DType](order: At[I64], ranks: Int, keys: At[dtype], count: Int) -> Bool:
    """
    For few ranks of few keys, where a wrong guess at a branch costs more than the comparisons do. Each lane keeps
    the least key that it sees. Enough keys lie at or below the largest of those, and are ranked by counting.
    """
    if ranks > LANES or count > FEW_KEYS or count < LANES:
        return False
    var least = keys.unsafe_load[width=LANES]()
    for at in range(LANES, count - LANES + 1, LANES):
        least = min(least, keys.unsafe_offset(at).unsafe_load[width=LANES]())
    var bound = least.reduce_max()
    var chosen = stack_allocation[FEW_KEYS + LANES, dtype]()
    var positions = stack_allocation[FEW_KEYS, I64]()
    var kept = 0
    for at in range(0, count, LANES):
        var bits = lane_bits(keys.unsafe_offset(at).unsafe_load[width=LANES]().le(bound) & first_lanes(count - at))
        while bits != 0:
            positions[unsafe_offset=kept] = at + lowest_bit(bits)
            chosen[unsafe_offset=kept] = keys[unsafe_offset=at + lowest_bit(bits)]
            kept += 1
            bits &= bits - 1
    if kept > 2 * FEW_RANKS:
        return False
    chosen.unsafe_offset(kept).unsafe_store(least)
    for first in range(0, kept, LANES):
        var own = chosen.unsafe_offset(first).unsafe_load[width=LANES]()
        var below = VI32(0)
        for other in range(kept):
            var key = chosen[unsafe_offset=other]
            below += (own.gt(key) | (own.eq(key) & ~first_lanes(other - first + 1))).cast[I32]()
        for lane in range(min(LANES, kept - first)):
            order[unsafe_offset=Int(below[lane])] = positions[unsafe_offset=first + lane]
    return True


@no_inline
def sort[dtype: DType](order: At[I64], wanted: Int, keys: At[dtype], count: Int):
    """`order` has room for twice `count`, and `keys` is padded to whole vectors."""
    var ranks = min(wanted, count)
    if ranks <= 0 or _rank_by_counting(order, ranks, keys, count):
        return
    var room = ranks if ranks <= FEW_RANKS else min(2 * ranks, count)
    for at in range(room):
        order[unsafe_offset=at] = at
    _sort_positions(order, order.unsafe_offset(count), room, keys)
    var at = room
    while at < count:
        var bound = _key(keys, order, ranks - 1)
        at = _next_below(keys, at, count, bound)
        if ranks <= FEW_RANKS:
            if at < count:
                _insert(order, ranks - 1, keys, at)
            at += 1
            continue
        var kept = ranks
        while kept < room and at < count:
            order[unsafe_offset=kept] = at
            kept += 1
            at = _next_below(keys, at + 1, count, bound)
        _sort_positions(order, order.unsafe_offset(count), kept, keys)
