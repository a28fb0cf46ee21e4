"""
Matrix products and transposition.

Operands are tables of pointers to rows, which run along the summed axis or across it. A result's rows are `stride`
apart, and padded to whole vectors. A packed right operand is panels of `PANEL` columns, each stored row after row.
"""

from std.memory import stack_allocation
from std.sys import size_of

from .lanes import first_lanes, min, zip_lanes
from .memory import load, load_masked, prefetch, store
from .target import BLOCK_ROWS, BLOCK_VECTORS, LANES
from .types import *

comptime PANEL = BLOCK_VECTORS * LANES
# The elements of a cache line.
comptime LINE[dtype: DType] = 64 // size_of[dtype]()
# Unpacked rows are read so many side by side, while as many again are fetched.
comptime STREAMS = 8


@always_inline
def _next_rows(left: Int) -> Int:
    """The last two blocks share what is left, since a very low block wastes the registers."""
    return left if left <= BLOCK_ROWS else (left + 1) >> 1 if left < 2 * BLOCK_ROWS - 2 else BLOCK_ROWS


@always_inline
def _row[dtype: DType](rows: Rows[dtype], index: Int, count: Int) -> At[dtype]:
    """Past the last row, that one stands in."""
    return rows[unsafe_offset=min(index, count - 1)]


@always_inline
def _turn(block: At[F32]):
    """Transposes a square of vectors."""
    var rows = block.unsafe_bitcast[VF32]()
    var turned = stack_allocation[LANES, VF32]()
    comptime for level in range(LANES):
        comptime if 1 << level < LANES:
            comptime for at in range(LANES // 2):
                var low, high = zip_lanes(rows[unsafe_offset=at], rows[unsafe_offset=at + LANES // 2])
                turned[unsafe_offset=2 * at] = low
                turned[unsafe_offset=2 * at + 1] = high
            turned, rows = rows, turned
    comptime if LANES == 8:
        comptime for at in range(LANES):
            turned[unsafe_offset=at] = rows[unsafe_offset=at]


@no_inline
def _turn_rows[dtype: DType](result: At[F32], stride: Int, rows: Rows[dtype], count: Int, length: Int):
    """Turns the first `LANES` of `count` rows into columns."""
    var row = stack_allocation[2 * LANES, At[dtype]]()
    for lane in range(2 * LANES):
        row[unsafe_offset=lane] = _row(rows, lane, count)
    var block = stack_allocation[LANES, VF32]()
    var at = 0
    while at < length:
        var live = first_lanes(min(length - at, LANES))
        comptime for lane in range(LANES):
            prefetch(row[unsafe_offset=LANES + lane].unsafe_offset(at))
            block[unsafe_offset=lane] = load_masked[F32](row[unsafe_offset=lane].unsafe_offset(at), live)
        _turn(block.unsafe_bitcast[Float32]())
        comptime for lane in range(LANES):
            if at + lane < length:
                store(result.unsafe_offset((at + lane) * stride), block[unsafe_offset=lane])
        at += LANES


@no_inline
def transpose[dtype: DType](result: At[dtype], stride: Int, rows: Rows[dtype], count: Int, length: Int):
    """Row j becomes column j. It moves bits, so it serves every type of 32."""
    for at in range(0, count, LANES):
        var floats = rows.unsafe_offset(at).unsafe_bitcast[At[F32]]()
        _turn_rows(result.unsafe_offset(at).unsafe_bitcast[Float32](), stride, floats, count - at, length)


@no_inline
def pack_along[dtype: DType](panels: At[F32], rows: Rows[dtype], first: Int, count: Int, columns: Int, depth: Int):
    for at in range(0, count, LANES):
        var within = (first + at) % PANEL
        var panel = panels.unsafe_offset((first + at - within) * depth + within)
        _turn_rows(panel, PANEL, rows.unsafe_offset(at), count - at, depth)


@no_inline
def pack_across[dtype: DType](panels: At[F32], rows: Rows[dtype], first: Int, count: Int, columns: Int, depth: Int):
    for k in range(count):
        var row = rows[unsafe_offset=k]
        var ahead = _row(rows, k + 4, count)
        var panel = panels.unsafe_offset((first + k) * PANEL)
        var at = 0
        while at + PANEL <= columns:
            comptime for v in range(0, PANEL, LANES):
                comptime if v % LINE[dtype] == 0:
                    prefetch(ahead.unsafe_offset(at + v))
                store(panel.unsafe_offset(v), load[F32](row.unsafe_offset(at + v)))
            at += PANEL
            panel = panel.unsafe_offset(PANEL * depth)
        while at < columns:
            store(panel, load_masked[F32](row.unsafe_offset(at), first_lanes(columns - at)))
            at += LANES
            panel = panel.unsafe_offset(LANES)


@always_inline
def _block[
    height: Int, vectors: Int
](result: At[F32], stride: Int, left: Rows[F32], var panel: At[F32], depth: Int, accumulate: Bool):
    """Keeps `height` rows of `vectors` vectors of the result in registers."""
    var sums = stack_allocation[height * vectors, VF32]()
    comptime for at in range(height * vectors):
        sums[unsafe_offset=at] = 0
        prefetch(result.unsafe_offset(at // vectors * stride + at % vectors * LANES))
    for k in range(depth):
        comptime for r in range(height):
            var factor = VF32(left[unsafe_offset=r][unsafe_offset=k])
            comptime for v in range(vectors):
                sums[unsafe_offset=r * vectors + v] += factor * panel.unsafe_offset(v * LANES).unsafe_load[width=LANES]()
        panel = panel.unsafe_offset(PANEL)
    comptime for at in range(height * vectors):
        var to = result.unsafe_offset(at // vectors * stride + at % vectors * LANES)
        to.unsafe_store(sums[unsafe_offset=at] + to.unsafe_load[width=LANES]() if accumulate else sums[unsafe_offset=at])


@no_inline
def _strip[
    height: Int
](result: At[F32], stride: Int, left: Rows[F32], panels: At[F32], columns: Int, depth: Int, accumulate: Bool):
    var at = 0
    while at + PANEL - LANES < columns:
        var panel = panels.unsafe_offset(at * depth)
        _block[height, BLOCK_VECTORS](result.unsafe_offset(at), stride, left, panel, depth, accumulate)
        at += PANEL
    var panel = panels.unsafe_offset(at * depth)
    comptime if BLOCK_VECTORS > 2:
        if at + LANES < columns:
            _block[height, 2](result.unsafe_offset(at), stride, left, panel, depth, accumulate)
            at += 2 * LANES
            panel = panel.unsafe_offset(2 * LANES)
    if at < columns:
        _block[height, 1](result.unsafe_offset(at), stride, left, panel, depth, accumulate)


@no_inline
def dot_packed(
    result: At[F32], stride: Int, left: Rows[F32], panels: At[F32], height: Int, columns: Int, depth: Int, adds: Bool
):
    """A few rows of the left stay in the first cache while all panels pass."""
    var top = 0
    while top < height:
        var taken = _next_rows(height - top)
        comptime for rows in range(1, BLOCK_ROWS + 1):
            if taken == rows:
                var corner = result.unsafe_offset(top * stride)
                _strip[rows](corner, stride, left.unsafe_offset(top), panels, columns, depth, adds)
        top += taken


@always_inline
def _add_rows[
    dtype: DType, //, height: Int, vectors: Int
](result: At[F32], stride: Int, factors: At[F32], rows: Rows[dtype], ahead: Int, depth: Int, at: Int, length: Int, adds: Bool):
    """Adds `depth` rows, from column `at` on, to a block of the result. One vector wide, it stops at `length`."""
    var sums = stack_allocation[height * vectors, VF32]()
    var live = first_lanes(min(length - at, LANES))
    comptime for each in range(height * vectors):
        var source = result.unsafe_offset(each // vectors * stride + at + each % vectors * LANES)
        sums[unsafe_offset=each] = source.unsafe_load[width=LANES]() if adds else VF32(0)
    for k in range(depth):
        comptime for v in range(vectors):
            comptime if v * LANES % LINE[dtype] == 0:
                prefetch(rows[unsafe_offset=ahead + k].unsafe_offset(at + v * LANES))
            var source = rows[unsafe_offset=k].unsafe_offset(at + v * LANES)
            var right = load_masked[F32](source, live) if vectors == 1 else load[F32](source)
            comptime for r in range(height):
                sums[unsafe_offset=r * vectors + v] += right * factors[unsafe_offset=r * STREAMS + k]
    comptime for each in range(height * vectors):
        result.unsafe_offset(each // vectors * stride + at + each % vectors * LANES).unsafe_store(sums[unsafe_offset=each])


@no_inline
def _sweep[
    dtype: DType, //, height: Int
](result: At[F32], stride: Int, left: Rows[F32], first: Int, rows: Rows[dtype], ahead: Int, depth: Int, length: Int, adds: Bool):
    var factors = stack_allocation[height * STREAMS, F32]()
    comptime for r in range(height):
        for k in range(depth):
            factors[unsafe_offset=r * STREAMS + k] = left[unsafe_offset=r][unsafe_offset=first + k]
    var at = 0
    while at + PANEL <= length:
        _add_rows[height, BLOCK_VECTORS](result, stride, factors, rows, ahead, depth, at, length, adds)
        at += PANEL
    while at < length:
        _add_rows[height, 1](result, stride, factors, rows, ahead, depth, at, length, adds)
        at += LANES


@no_inline
def dot_across[
    dtype: DType
](result: At[F32], stride: Int, left: Rows[F32], rows: Rows[dtype], first: Int, count: Int, height: Int, length: Int, accumulate: Bool):
    for k in range(0, count, STREAMS):
        var depth = min(count - k, STREAMS)
        var ahead = min(STREAMS, count - depth - k)
        var adds = accumulate or first + k > 0
        var top = 0
        while top < height:
            var taken = min(height - top, 4)
            var corner = result.unsafe_offset(top * stride)
            comptime for tall in range(1, 5):
                if taken == tall:
                    var some = left.unsafe_offset(top)
                    _sweep[tall](corner, stride, some, first + k, rows.unsafe_offset(k), ahead, depth, length, adds)
            top += taken


@always_inline
def _sum_four(a: VF32, b: VF32, c: VF32, d: VF32) -> SIMD[F32, 4]:
    var even_low, even_high = zip_lanes(a, c)
    var odd_low, odd_high = zip_lanes(b, d)
    var low, high = zip_lanes(even_low + even_high, odd_low + odd_high)
    return (low + high).reduce_add[4]()


@always_inline
def _inner_products[
    dtype: DType, //, height: Int
](result: At[F32], stride: Int, left: Rows[F32], right: Rows[dtype], length: Int, accumulate: Bool):
    """Those of `height` rows of the left with four of the right, while the next four of `right` are fetched."""
    var sums = stack_allocation[4 * height, VF32]()
    comptime for each in range(4 * height):
        sums[unsafe_offset=each] = 0
    var k = 0
    while k + LINE[dtype] <= length:
        comptime for c in range(4):
            prefetch(right[unsafe_offset=4 + c].unsafe_offset(k))
            comptime for step in range(0, LINE[dtype], LANES):
                var factor = load[F32](right[unsafe_offset=c].unsafe_offset(k + step))
                comptime for r in range(height):
                    sums[unsafe_offset=4 * r + c] += factor * load[F32](left[unsafe_offset=r].unsafe_offset(k + step))
        k += LINE[dtype]
    while k < length:
        var live = first_lanes(length - k)
        comptime for c in range(4):
            var factor = load_masked[F32](right[unsafe_offset=c].unsafe_offset(k), live)
            comptime for r in range(height):
                sums[unsafe_offset=4 * r + c] += factor * load_masked[F32](left[unsafe_offset=r].unsafe_offset(k), live)
        k += LANES
    comptime for r in range(height):
        var four = sums.unsafe_offset(4 * r)
        var total = _sum_four(four[], four[unsafe_offset=1], four[unsafe_offset=2], four[unsafe_offset=3])
        var to = result.unsafe_offset(r * stride)
        to.unsafe_store(total + to.unsafe_load[width=4]() if accumulate else total)


@no_inline
def dot_along[
    dtype: DType
](result: At[F32], stride: Int, left: Rows[F32], rows: Rows[dtype], first: Int, count: Int, height: Int, length: Int, accumulate: Bool):
    # Short rows are fetched further ahead, since memory takes longer than four of them do.
    var distance = 8 if length * size_of[dtype]() <= 1024 else 4
    var right = stack_allocation[8, At[dtype]]()
    for at in range(0, count, 4):
        comptime for c in range(4):
            right[unsafe_offset=c] = _row(rows, at + c, count)
            right[unsafe_offset=4 + c] = _row(rows, at + c + distance, count)
        var top = 0
        while top < height:
            var taken = 2 if height - top == 4 else min(height - top, 3)
            var corner = result.unsafe_offset(top * stride + first + at)
            comptime for tall in range(1, 4):
                if taken == tall:
                    _inner_products[tall](corner, stride, left.unsafe_offset(top), right, length, accumulate)
            top += taken
