"""Arithmetic where the spec language differs from Mojo's operators, and moves between lanes."""

import std.bit
import std.math
from std.memory import pack_bits
from std.sys import bit_width_of, inlined_assembly, llvm_intrinsic

from .target import LANES
from .types import *

comptime INFINITY = std.math.inf[F64]()
comptime NAN = std.math.nan[F64]()


@always_inline
def is_nan(x: SIMD) -> SIMD[BOOL, x.length]:
    return ~x.eq(x)


@always_inline
def max(a: SIMD, b: type_of(a)) -> type_of(a):
    """Passes NaN on, as does `min`. The second operand is the one that is tested, since the first is often a total."""
    return is_nan(b).select(b, b.gt(a).select(b, a))


@always_inline
def min(a: SIMD, b: type_of(a)) -> type_of(a):
    return is_nan(b).select(b, b.lt(a).select(b, a))


@always_inline
def abs(x: SIMD) -> type_of(x):
    return x.__abs__()


@always_inline
def shl(x: SIMD, by: type_of(x)) -> type_of(x):
    """Lanes that do not exist may have any count, or any divisor, so these are defined for all."""
    return x << (by & type_of(x)(bit_width_of[x.dtype]() - 1))


@always_inline
def shr(x: SIMD, by: type_of(x)) -> type_of(x):
    return x >> (by & type_of(x)(bit_width_of[x.dtype]() - 1))


@always_inline
def quot(a: SIMD, b: type_of(a)) -> type_of(a):
    """Truncates. Doubles divide 32-bit integers exactly, and many processors divide 32 bits sooner than 64."""
    comptime if a.length == 1:
        if (a[0] | b[0] | (b[0] - 1)).cast[U64]() >> 32 == 0:
            return (a.cast[U32]() / b.cast[U32]()).cast[a.dtype]()
    var trivial = b.eq(0) | b.eq(-1)
    var divisor = trivial.select(type_of(a)(1), b)
    comptime if a.dtype == I32:
        return trivial.select(a * b, (a.cast[F64]() / divisor.cast[F64]()).cast[a.dtype]())
    else:
        return trivial.select(a * b, a / divisor)


@always_inline
def rem(a: SIMD, b: type_of(a)) -> type_of(a):
    return a - quot(a, b) * b


@always_inline
def rem_by[divisor: Int](a: SIMD) -> type_of(a):
    return a - a / type_of(a)(divisor) * type_of(a)(divisor)


@always_inline
def quotient_run(a: Int, b: Int) -> Int:
    return 1 if a < 0 or b <= 0 else b - rem(a, b)


@always_inline
def lowest_bit(x: Int) -> Int:
    return std.bit.count_trailing_zeros(x)


@always_inline
def inside(index: Int, extent: Int) -> Bool:
    return index.cast[U64]() < extent.cast[U64]()


@always_inline
def inside_lanes[dtype: DType](index: SIMD[dtype, LANES], extent: Int) -> VBOOL:
    comptime if dtype == I32:
        return index.cast[U32]().lt(min(extent, 1 << 31).cast[U32]())
    else:
        return index.cast[U64]().lt(extent.cast[U64]())


@always_inline
def convert[to: DType](x: SIMD) -> SIMD[to, x.length]:
    """Float to integer truncates and saturates, with NaN as 0."""
    comptime if x.dtype == BOOL or to == x.dtype:
        return x.cast[to]()
    elif to == BOOL:
        return (~x.eq(0)).cast[to]()
    elif x.dtype.is_floating_point() and to.is_integral():
        comptime lowest = Scalar[to].MIN.cast[x.dtype]()
        var fits = x.ge(lowest) & x.lt(-lowest)
        var whole = fits.select(x, type_of(x)(0)).cast[to]()
        return x.ge(-lowest).select(SIMD[to, x.length].MAX, x.lt(lowest).select(SIMD[to, x.length].MIN, whole))
    else:
        return x.cast[to]()


@always_inline
def iota() -> VI32:
    comptime lanes = std.math.iota[I32, LANES]()
    return lanes


@always_inline
def first_lanes(count: Int) -> VBOOL:
    """`count` fits 32 bits."""
    return iota().lt(count.cast[I32]())


@always_inline
def lane_bits(mask: VBOOL) -> Int:
    comptime if LANES >= 8:
        return Int(pack_bits(mask))
    else:
        return Int(pack_bits(mask.join(VBOOL(fill=False))))


@always_inline
def any_lanes(mask: SIMD[BOOL, _]) -> Bool:
    return Bool(mask.reduce_or())


@always_inline
def all_lanes(mask: SIMD[BOOL, _]) -> Bool:
    return Bool(mask.reduce_and())


comptime SUM = 0
comptime PROD = 1
comptime MAX = 2
comptime MIN = 3


@always_inline
def _across[op: Int](var x: SIMD) -> Scalar[x.dtype]:
    """Mojo's own reductions are calls, which cost a short row much of its time. This one ignores NaN."""
    comptime for level in range(4):
        comptime by = LANES >> (level + 1)
        comptime if by > 0:
            var other = x
            comptime for lane in range(by):
                other[lane] = x[lane + by]
            comptime if op == SUM or op == PROD:
                x = x + other if op == SUM else x * other
            else:
                x = (x.gt(other) if op == MAX else x.lt(other)).select(x, other)
    return x[0]


@always_inline
def sum_lanes(x: SIMD) -> Scalar[x.dtype]:
    return _across[SUM](x)


@always_inline
def prod_lanes(x: SIMD) -> Scalar[x.dtype]:
    return _across[PROD](x)


@always_inline
def max_lanes(x: SIMD) -> Scalar[x.dtype]:
    return NAN.cast[x.dtype]() if any_lanes(is_nan(x)) else _across[MAX](x)


@always_inline
def min_lanes(x: SIMD) -> Scalar[x.dtype]:
    return NAN.cast[x.dtype]() if any_lanes(is_nan(x)) else _across[MIN](x)


@always_inline
def shift_lanes[by: Int](x: SIMD, var fill: type_of(x)) -> type_of(x):
    # A fill that is seen to be 0 becomes an instruction that, on some processors, waits for its last result.
    comptime if LANES == 16 and x.dtype != BOOL and bit_width_of[x.dtype]() == 32:
        fill = inlined_assembly["", type_of(x), constraints="=v,0", has_side_effect=False](fill)
    comptime for lane in range(by, LANES):
        fill[lane] = x[lane - by]
    return fill


@always_inline
def compress(x: SIMD, mask: VBOOL) -> type_of(x):
    """The lanes in the mask, moved to the front, and then zeros. It needs AVX-512."""
    comptime if x.dtype == BOOL:
        return rebind[type_of(x)](compress(x.cast[I32](), mask).gt(0))
    else:
        return llvm_intrinsic["llvm.x86.avx512.mask.compress", type_of(x), has_side_effect=False](x, type_of(x)(0), mask)


@always_inline
def last_lane(x: SIMD) -> type_of(x):
    return type_of(x)(x[LANES - 1])


@always_inline
def zip_lanes(a: VF32, b: VF32) -> Tuple[VF32, VF32]:
    """The lanes of both by turns."""
    var low, high = a.interleave(b).split()
    return rebind[VF32](low), rebind[VF32](high)
