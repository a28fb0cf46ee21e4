"""Loads and stores of every type. Narrow types stay packed in memory, and widen in registers."""

import std.sys.intrinsics
from std.atomic import Atomic
from std.memory import bitcast
from std.sys import llvm_intrinsic, size_of

from .formats import Bits, narrow, widen
from .lanes import MAX, SUM, all_lanes, first_lanes, iota, max, min
from .target import LANES
from .types import *


@always_inline
def _bits[dtype: DType](at: At[dtype]) -> At[Bits[dtype]]:
    return at.unsafe_bitcast[Scalar[Bits[dtype]]]()


@always_inline
def read[dtype: DType, //, to: DType](at: At[dtype]) -> Scalar[to]:
    return widen[dtype, to](_bits(at)[])


@always_inline
def write[dtype: DType](at: At[dtype], x: Scalar):
    _bits(at)[] = narrow[dtype](x)


@always_inline
def load[dtype: DType, //, to: DType](at: At[dtype]) -> SIMD[to, LANES]:
    return widen[dtype, to](_bits(at).unsafe_load[width=LANES]())


@always_inline
def store[dtype: DType](at: At[dtype], x: SIMD[_, LANES]):
    _bits(at).unsafe_store(narrow[dtype](x))


@always_inline
def load_masked[dtype: DType, //, to: DType](at: At[dtype], mask: VBOOL) -> SIMD[to, LANES]:
    """Memory is not touched under the other lanes, which read as 0."""
    # Only the widest vectors have masks for narrow elements. Elsewhere each lane takes a branch.
    comptime if LANES < 16 and size_of[dtype]() < 4:
        if all_lanes(mask):
            return load[to](at)
    return widen[dtype, to](std.sys.intrinsics.masked_load[LANES](_bits(at), mask, SIMD[Bits[dtype], LANES](0)))


@always_inline
def store_masked[dtype: DType](at: At[dtype], x: SIMD[_, LANES], mask: VBOOL):
    if LANES < 16 and all_lanes(mask):
        store(at, x)
    else:
        std.sys.intrinsics.masked_store(narrow[dtype](x), _bits(at), mask)


@always_inline
def load_repeated[dtype: DType, //, to: DType, times: Int](at: At[dtype]) -> SIMD[to, LANES]:
    var once = widen[dtype, to](_bits(at).unsafe_load[width = LANES // times]())
    var repeated = SIMD[to, LANES]()
    comptime for lane in range(LANES):
        repeated[lane] = once[lane // times]
    return repeated


@always_inline
def gather[dtype: DType, //, to: DType](base: At[dtype], offsets: SIMD[_, LANES], mask: VBOOL) -> SIMD[to, LANES]:
    return widen[dtype, to](_bits(base).unsafe_gather(offsets, mask, SIMD[Bits[dtype], LANES](0)))


@always_inline
def load_strided[
    dtype: DType, //, to: DType
](at: At[dtype], step: Int, mask: VBOOL = VBOOL(fill=True)) -> SIMD[to, LANES]:
    comptime if LANES == 16:
        if step == 2 or step == -1:
            var first = min(0, step * (LANES - 1))
            var wanted = iota() * step.cast[I32]() - first.cast[I32]()
            if all_lanes(mask):
                return look_up[to](at.unsafe_offset(first), wanted, mask, LANES if step < 0 else 2 * LANES - 1)
    return gather[to](at, iota().cast[I64]() * step, mask)


@always_inline
def look_up[dtype: DType, //, to: DType](table: At[dtype], offsets: SIMD[_, LANES], mask: VBOOL, count: Int) -> SIMD[to, LANES]:
    """A gather from `count` elements that two vectors hold."""
    comptime if LANES == 16 and to != BOOL:
        var low = bitcast[I32](load_masked[to](table, first_lanes(count)))
        var high = bitcast[I32](load_masked[to](table.unsafe_offset(LANES), first_lanes(count - LANES)))
        var found = llvm_intrinsic["llvm.x86.avx512.vpermi2var.d.512", VI32, has_side_effect=False](low, offsets.cast[I32](), high)
        return bitcast[to](mask.select(found, VI32(0)))
    else:
        return gather[to](table, offsets, mask)


@always_inline
def gather_near[dtype: DType, //, to: DType](base: At[dtype], offsets: SIMD[_, LANES], mask: VBOOL) -> SIMD[to, LANES]:
    """For offsets that are likely to lie within two vectors, from the first lane's to the last's."""
    comptime if LANES == 16:
        var count = Int(offsets[LANES - 1]) - Int(offsets[0]) + 1
        var within = offsets - offsets[0]
        if count <= 2 * LANES and all_lanes(mask & within.ge(0) & within.le(within[LANES - 1])):
            return look_up[to](base.unsafe_offset(Int(offsets[0])), within, mask, count)
    return gather[to](base, offsets, mask)


@always_inline
def gather_listed[dtype: DType, listed: DType, //, to: DType](base: At[dtype], list: At[listed]) -> SIMD[to, LANES]:
    var bits = SIMD[Bits[dtype], LANES]()
    comptime for lane in range(LANES):
        bits[lane] = _bits(base)[unsafe_offset=Int(list[unsafe_offset=lane])]
    return widen[dtype, to](bits)


@always_inline
def prefetch[dtype: DType](at: At[dtype]):
    std.sys.intrinsics.prefetch(_bits(at))


@always_inline
def update[dtype: DType, //, op: Int](at: At[dtype], x: Scalar):
    """Combines `x` with what is there, whatever other threads do meanwhile."""
    var seen = _bits(at)[]
    while True:
        var old = widen[dtype, x.dtype](seen)
        var combined = old + x if op == SUM else max(old, x) if op == MAX else min(old, x)
        if Atomic.compare_exchange(_bits(at), seen, narrow[dtype](combined)):
            return
