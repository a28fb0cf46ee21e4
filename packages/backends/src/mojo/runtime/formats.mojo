"""Elements as the bits that memory holds, and as the types that kernels compute in."""

from std.memory import bitcast
from std.sys import size_of

from .lanes import convert, is_nan, max, min
from .types import *

comptime Bits[dtype: DType] = U8 if size_of[dtype]() == 1 else U16 if size_of[dtype]() == 2 else U32 if size_of[
    dtype
]() == 4 else U64


@always_inline
def widen[dtype: DType, to: DType](bits: SIMD) -> SIMD[to, bits.length]:
    """The elements of type `dtype` whose bits these end in."""
    comptime if dtype == BOOL:
        return bits.cast[U8]().gt(0).cast[to]()
    elif dtype == BF16:
        return bitcast[F32](bits.cast[U32]() << 16).cast[to]()
    elif dtype == F8E5M2:
        return bitcast[F16](bits.cast[U16]() << 8).cast[to]()
    elif dtype == F8E4M3:
        # Moved into the fields of an f16, the bits stand for 2^-8 of their value.
        var size = bits.cast[U16]() & 0x7F
        var half = size.eq(0x7F).select(type_of(size)(0x7E00), size << 7) | (bits.cast[U16]() >> 7 << 15)
        return (bitcast[F16](half).cast[F32]() * 256).cast[to]()
    else:
        return bitcast[dtype](bits.cast[Bits[dtype]]()).cast[to]()


@always_inline
def _to_byte[mantissa: Int32, bias: Int32, largest: Float32](x: SIMD[F32, _]) -> SIMD[I32, x.length]:
    """Rounds to nearest, ties to even. From `largest` on, a magnitude has that one's code."""
    comptime Whole = SIMD[I32, x.length]
    comptime lost = 23 - mantissa
    var bits = bitcast[I32](x)
    var size = min(bits & 0x7FFFFFFF, Whole(bitcast[I32](largest)))
    # In a sum with this power of two, the hardware rounds to the narrow type's last place.
    var anchor = max(size & 0x7F800000, Whole((128 - bias) << 23)) + (lost << 23)
    var sum = bitcast[I32](bitcast[F32](size) + bitcast[F32](anchor))
    var code = sum + (anchor >> lost) - ((128 - bias + lost) << mantissa)
    return is_nan(x).select(Whole(0x7F), code & 0x7F) | ((bits >> 24) & 0x80)


@always_inline
def narrow[dtype: DType](x: SIMD) -> SIMD[Bits[dtype], x.length]:
    """The bits that a store of type `dtype` writes."""
    comptime if dtype == BOOL:
        return convert[BOOL](x).cast[Bits[dtype]]()
    elif dtype == BF16:
        var bits = bitcast[U32](x.cast[F32]())
        var nearest = bits + 0x7FFF + ((bits >> 16) & 1)
        return (is_nan(x).select(bits | 0x400000, nearest) >> 16).cast[Bits[dtype]]()
    elif dtype == F8E5M2:
        return _to_byte[2, 15, 65536](x.cast[F32]()).cast[Bits[dtype]]()
    elif dtype == F8E4M3:
        return _to_byte[3, 7, 448](x.cast[F32]()).cast[Bits[dtype]]()
    else:
        return bitcast[Bits[dtype]](x.cast[dtype]())


@always_inline
def rounded[dtype: DType](x: SIMD) -> type_of(x):
    return widen[dtype, x.dtype](narrow[dtype](x))
