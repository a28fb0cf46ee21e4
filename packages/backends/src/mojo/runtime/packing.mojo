"""
Transposition, and the packing of a product's right operand.

Operands are tables of pointers to rows, which run along the summed axis or across it. A packed operand is panels of
`PANEL` columns, each stored row after row. Its lanes have 32 bits: a float, or two neighbours along the summed axis.
"""

from std.memory import bitcast, stack_allocation
from std.sys import size_of

from .lanes import first_lanes, min, zip_lanes
from .memory import load, load_masked, prefetch, store, store_masked
from .target import BLOCK_VECTORS, LANES
from .types import *

comptime PANEL = BLOCK_VECTORS * LANES
# The elements of a cache line.
comptime LINE[dtype: DType] = 64 // size_of[dtype]()


@always_inline
def row_at[dtype: DType](rows: Rows[dtype], index: Int, count: Int) -> At[dtype]:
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
def _turn_rows[dtype: DType, //, pads: Bool = True](result: At[F32], stride: Int, rows: Rows[dtype], count: Int, length: Int):
    """Turns the first `LANES` of `count` rows into columns. Unless it `pads`, there are only `count`."""
    var row = stack_allocation[2 * LANES, At[dtype]]()
    for lane in range(2 * LANES):
        row[unsafe_offset=lane] = row_at(rows, lane, count)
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
                var place = result.unsafe_offset((at + lane) * stride)
                if pads or count >= LANES:
                    store(place, block[unsafe_offset=lane])
                else:
                    store_masked(place, block[unsafe_offset=lane], first_lanes(count))
        at += LANES


@no_inline
def transpose[dtype: DType](result: At[dtype], stride: Int, rows: Rows[dtype], count: Int, length: Int):
    """Row j becomes column j. It moves bits, so it serves every type of 32."""
    for at in range(0, count, LANES):
        var floats = rows.unsafe_offset(at).unsafe_bitcast[At[F32]]()
        _turn_rows[pads=False](result.unsafe_offset(at).unsafe_bitcast[Float32](), stride, floats, count - at, length)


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
        var ahead = row_at(rows, k + 4, count)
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


@no_inline
def pack_words_along[dtype: DType](panels: At[F32], rows: Rows[dtype], first: Int, count: Int, columns: Int, depth: Int):
    for at in range(0, count, LANES):
        var within = (first + at) % PANEL
        var panel = panels.unsafe_offset((first + at - within) * ((depth + 1) >> 1) + within)
        _turn_rows(panel, PANEL, rows.unsafe_offset(at).unsafe_bitcast[At[F32]](), count - at, depth >> 1)
        for lane in range((depth & 1) * min(count - at, LANES)):
            var last = rows[unsafe_offset=at + lane].unsafe_bitcast[UInt16]()[unsafe_offset=depth - 1]
            panel[unsafe_offset=(depth >> 1) * PANEL + lane] = bitcast[F32](last.cast[U32]())


@no_inline
def pack_words_across[dtype: DType](panels: At[F32], rows: Rows[dtype], first: Int, count: Int, columns: Int, depth: Int):
    """`first` is even."""
    for k in range(0, count, 2):
        var even = rows[unsafe_offset=k].unsafe_bitcast[UInt16]()
        var odd = row_at(rows, k + 1, count).unsafe_bitcast[UInt16]()
        var start = panels.unsafe_offset(((first + k) >> 1) * PANEL).unsafe_bitcast[Int32]()
        for at in range(0, columns, LANES):
            prefetch(row_at(rows, k + 8, count).unsafe_offset(at))
            prefetch(row_at(rows, k + 9, count).unsafe_offset(at))
            var live = first_lanes(min(columns - at, LANES))
            var high = load_masked[I32](odd.unsafe_offset(at), live) << 16 if k + 1 < count else VI32(0)
            var to = start.unsafe_offset((at - at % PANEL) * ((depth + 1) >> 1) + at % PANEL)
            store(to, load_masked[I32](even.unsafe_offset(at), live) | high)
