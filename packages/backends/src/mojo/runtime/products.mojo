"""
Matrix products: many rows share a packed right operand, and few read it where it lies.

Operands are as in `packing`. A result's rows are `stride` apart, and padded to whole vectors.
"""

from std.memory import bitcast, stack_allocation
from std.sys import llvm_intrinsic, size_of

from .lanes import first_lanes, min, zip_lanes
from .memory import load, load_masked, prefetch
from .packing import LINE, PANEL, row_at
from .target import BLOCK_ROWS, BLOCK_VECTORS, LANES
from .types import *

# Unpacked rows are read so many side by side, while as many again are fetched.
comptime STREAMS = 8


@always_inline
def _next_rows(left: Int) -> Int:
    """The last two blocks share what is left, since a very low block wastes the registers."""
    return left if left <= BLOCK_ROWS else (left + 1) >> 1 if left < 2 * BLOCK_ROWS - 2 else BLOCK_ROWS


@always_inline
def _add_words[dtype: DType](sums: VF32, left: VF32, right: VF32) -> VF32:
    """Each lane gains the products of its word. For `i16`, the lanes of `sums` hold the bits of integers."""
    comptime if dtype == BF16:
        comptime name = "llvm.x86.avx512bf16.dpbf16ps.512"
        comptime pairs = 2 * LANES
        return llvm_intrinsic[name, VF32, has_side_effect=False](sums, bitcast[BF16, pairs](left), bitcast[BF16, pairs](right))
    elif dtype == I16:
        comptime name: StaticString = "llvm.x86.avx512.pmaddw.d.512" if LANES == 16 else "llvm.x86.avx2.pmadd.wd"
        var products = llvm_intrinsic[name, VI32, has_side_effect=False](bitcast[I16, 2 * LANES](left), bitcast[I16, 2 * LANES](right))
        return bitcast[F32](bitcast[I32](sums) + products)
    else:
        return sums + left * right


@always_inline
def _block[
    dtype: DType, //, height: Int, vectors: Int
](result: At[F32], stride: Int, left: Rows[dtype], var panel: At[F32], depth: Int, accumulate: Bool):
    """Keeps `height` rows of `vectors` vectors of the result in registers."""
    comptime group = 4 // size_of[dtype]()
    var sums = stack_allocation[height * vectors, VF32]()
    comptime for at in range(height * vectors):
        sums[unsafe_offset=at] = 0
        prefetch(result.unsafe_offset(at // vectors * stride + at % vectors * LANES))
    for k in range(depth // group):
        comptime for r in range(height):
            var factor = VF32(left[unsafe_offset=r].unsafe_bitcast[Float32]().unsafe_offset(k).unsafe_load[alignment=2]())
            comptime for v in range(vectors):
                var sum = sums.unsafe_offset(r * vectors + v)
                sum[] = _add_words[dtype](sum[], factor, load[F32](panel.unsafe_offset(v * LANES)))
        panel = panel.unsafe_offset(PANEL)
    comptime for at in range(height * vectors):
        var sum = sums[unsafe_offset=at]
        if depth % group != 0:
            var last = left[unsafe_offset=at // vectors].unsafe_bitcast[UInt16]()[unsafe_offset=depth - 1]
            var right = load[F32](panel.unsafe_offset(at % vectors * LANES))
            sum = _add_words[dtype](sum, VF32(bitcast[F32](last.cast[U32]())), right)
        var to = result.unsafe_offset(at // vectors * stride + at % vectors * LANES)
        if accumulate:
            sum = bitcast[F32](bitcast[I32](sum) + bitcast[I32](load[F32](to))) if dtype == I16 else sum + load[F32](to)
        to.unsafe_store(sum)


@no_inline
def _strip[
    dtype: DType, //, height: Int
](result: At[F32], stride: Int, left: Rows[dtype], panels: At[F32], columns: Int, depth: Int, accumulate: Bool):
    var words = (depth * size_of[dtype]() + 3) >> 2
    var at = 0
    while at + PANEL - LANES < columns:
        var panel = panels.unsafe_offset(at * words)
        _block[height, BLOCK_VECTORS](result.unsafe_offset(at), stride, left, panel, depth, accumulate)
        at += PANEL
    var panel = panels.unsafe_offset(at * words)
    comptime if BLOCK_VECTORS > 2:
        if at + LANES < columns:
            _block[height, 2](result.unsafe_offset(at), stride, left, panel, depth, accumulate)
            at += 2 * LANES
            panel = panel.unsafe_offset(2 * LANES)
    if at < columns:
        _block[height, 1](result.unsafe_offset(at), stride, left, panel, depth, accumulate)


@no_inline
def dot_packed[
    total: DType, dtype: DType
](result: At[total], stride: Int, left: Rows[dtype], panels: At[F32], height: Int, columns: Int, depth: Int, adds: Bool):
    """A few rows of the left stay in the first cache while all panels pass."""
    var top = 0
    while top < height:
        var taken = _next_rows(height - top)
        comptime for rows in range(1, BLOCK_ROWS + 1):
            if taken == rows:
                var corner = result.unsafe_offset(top * stride).unsafe_bitcast[Float32]()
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
    var sums = low + high
    var four = SIMD[F32, 4]()
    comptime for first in range(0, LANES, 4):
        var part = SIMD[F32, 4](sums[first], sums[first + 1], sums[first + 2], sums[first + 3])
        four = part if first == 0 else four + part
    return four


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
            right[unsafe_offset=c] = row_at(rows, at + c, count)
            right[unsafe_offset=4 + c] = row_at(rows, at + c + distance, count)
        var top = 0
        while top < height:
            var taken = 2 if height - top == 4 else min(height - top, 3)
            var corner = result.unsafe_offset(top * stride + first + at)
            comptime for tall in range(1, 4):
                if taken == tall:
                    _inner_products[tall](corner, stride, left.unsafe_offset(top), right, length, accumulate)
            top += taken
