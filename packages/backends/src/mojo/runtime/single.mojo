"""
Elementary functions of `f32`, by the polynomials of the provider `c`.

Mojo's own clamp their arguments, and are not accurate enough for the language in the tails.
"""

from std.memory import bitcast
from std.sys import llvm_intrinsic

from .lanes import INFINITY, NAN, abs, any_lanes, is_nan
from .types import *

comptime Floats = SIMD[F32, _]
comptime LOG2_E = 1.44269504
# ln 2 in two parts. The first is short, so that its products with exponents are exact.
comptime LN2_HIGH = 0.693145751953125
comptime LN2_LOW = 1.428606765330187e-6
# A sum with this has its whole part, rounded to nearest, in the last bits.
comptime WHOLE = 12582912.0
# Polynomials are scaled by 2^-64, and powers of two by its inverse, so that one product reaches the subnormals.
comptime TINY = 1.0 / 18446744073709551616.0
comptime BIASED = WHOLE + 127 + 64


@always_inline
def _at_least(bound: Float32, x: Floats) -> type_of(x):
    return x.lt(bound).select(type_of(x)(bound), x)


@always_inline
def _at_most(bound: Float32, x: Floats) -> type_of(x):
    return x.gt(bound).select(type_of(x)(bound), x)


@always_inline
def _with_sign(size: Floats, sign: type_of(size)) -> type_of(size):
    return bitcast[F32]((bitcast[U32](size) & 0x7FFFFFFF) | (bitcast[U32](sign) & 0x80000000))


@always_inline
def _power(whole: Floats, less: UInt32 = 0) -> type_of(whole):
    return bitcast[F32]((bitcast[U32](whole) - less) << 23)


@always_inline
def _scale(x: Floats, whole: type_of(x), argument: type_of(x), high: Float32, infinite: Float32) -> type_of(x):
    """From `high` on, the power of two that `whole` stands for has no float. That is rare."""
    comptime if x.length == 16:
        var power = rebind[SIMD[F32, 16]](whole - (BIASED - 64))
        var scaled = llvm_intrinsic["llvm.x86.avx512.mask.scalef.ps.512", type_of(power), has_side_effect=False](
            rebind[type_of(power)](x), power, power, Int16(-1), Int32(4)
        )
        return argument.ge(infinite).select(type_of(x)(INFINITY.cast[F32]()), rebind[type_of(x)](scaled))
    var result = x * _power(whole)
    if not any_lanes(argument.ge(high)):
        return result
    var large = x * _power(whole, 127) * 1.7014118346046923e38
    return argument.ge(infinite).select(type_of(x)(INFINITY.cast[F32]()), argument.ge(high).select(large, result))


@always_inline
def _exp_mantissa(argument: Floats, mut whole: type_of(argument)) -> type_of(argument):
    var x = _at_least(-132.4, argument)
    whole = x * LOG2_E + BIASED
    var n = whole - BIASED
    var r = x - n * LN2_HIGH - n * LN2_LOW
    var high = (r * (0.008290236816 * TINY) + 0.04189840704 * TINY) * r + 0.1666764021 * TINY
    return ((high * r + 0.4999914467 * TINY) * r + 0.9999997020 * TINY) * r + TINY


@always_inline
def exp(x: Floats) -> type_of(x):
    var whole = x
    var mantissa = _exp_mantissa(x, whole)
    return _scale(mantissa, whole, x, 43, 89)


@always_inline
def _exp2_mantissa(r: Floats) -> type_of(r):
    var high = (r * (0.001326473895 * TINY) + 0.009671516716 * TINY) * r + 0.05550733581 * TINY
    return ((high * r + 0.2402224243 * TINY) * r + 0.6931470037 * TINY) * r + TINY


@always_inline
def exp2(argument: Floats) -> type_of(argument):
    var x = _at_least(-191, argument)
    var whole = x + BIASED
    return _scale(_exp2_mantissa(x - (whole - BIASED)), whole, x, 63, 129)


@always_inline
def _expm1_bounded(x: Floats) -> type_of(x):
    """For x from -87 to 88."""
    var whole = x * LOG2_E + (WHOLE + 127)
    var n = whole - (WHOLE + 127)
    var r = x - n * LN2_HIGH - n * LN2_LOW
    var rest = (((r * 0.001388251665 + 0.008366582915) * r + 0.04166720062) * r + 0.1666654348) * r + 0.4999999702
    return _power(whole) * (r * r * rest + r) + (_power(whole) - 1)


@always_inline
def expm1(x: Floats) -> type_of(x):
    var result = _with_sign(_expm1_bounded(_at_most(88, _at_least(-32, x))), x)
    return x.gt(88).select(exp(x), result) if any_lanes(x.gt(88)) else result


@always_inline
def tanh(x: Floats) -> type_of(x):
    var size = _at_most(10, abs(x))
    var grown = _expm1_bounded(size + size)
    return _with_sign(grown / (grown + 2), x)


@always_inline
def sigmoid(x: Floats) -> type_of(x):
    var whole = x
    var mantissa = _exp_mantissa(-abs(x), whole)
    var small = mantissa * _power(whole)
    return x.lt(0).select(small, type_of(x)(1)) / (small + 1)


@always_inline
def erf(x: Floats) -> type_of(x):
    """The polynomial is log(erfc(x)) / x, which is smooth."""
    var size = _at_most(4, abs(x))
    var high = ((size * -4.070292562e-5 + 3.809630289e-4) * size - 1.251637121e-3) * size - 2.058727405e-4
    var slope = (((high * size + 0.01932183094) * size - 0.1028144509) * size - 0.6366164684) * size - 1.128379226
    return _with_sign(_expm1_bounded(size * slope), x)


@always_inline
def _near_one(x: Floats, mut exponent: type_of(x)) -> type_of(x):
    """x / 2^exponent, which is made to lie within a factor of √2 of 1."""
    var tiny = x.lt(1.1754943508222875e-38)
    var bits = bitcast[I32](tiny.select(x * 16777216, x)) - 0x3F3504F3
    exponent = tiny.select((bits >> 23) - 24, bits >> 23).cast[F32]()
    return bitcast[F32]((bits & 0x7FFFFF) + 0x3F3504F3)


@always_inline
def _log_fraction(x: Floats, mut exponent: type_of(x)) -> type_of(x):
    """The natural logarithm of that."""
    var f = _near_one(x, exponent) - 1
    var s = f / (f + 2)
    var z = s * s
    var result = f - s * (f - z * (((z * (2.0 / 9) + 2.0 / 7) * z + 2.0 / 5) * z + 2.0 / 3))
    var infinity = type_of(x)(INFINITY.cast[F32]())
    var special = x.eq(0).select(-infinity, x.lt(0).select(type_of(x)(NAN.cast[F32]()), x))
    return (x.gt(0) & x.lt(infinity)).select(result, special)


@always_inline
def log(x: Floats) -> type_of(x):
    var exponent = x
    var fraction = _log_fraction(x, exponent)
    return exponent * LN2_HIGH + (exponent * LN2_LOW + fraction)


@always_inline
def log2(x: Floats) -> type_of(x):
    var exponent = x
    var fraction = _log_fraction(x, exponent)
    return fraction * LOG2_E + exponent


@always_inline
def log1p(x: Floats) -> type_of(x):
    """Corrects log(1 + x) by what the sum lost."""
    var sum = x + 1
    var lost = (x - (sum - 1)) / sum
    return _with_sign(log(sum) + is_nan(lost).select(type_of(x)(0), lost), x)


@always_inline
def power(x: Floats, y: type_of(x)) -> type_of(x):
    """For finite operands. The result's logarithm is computed in doubles."""
    var exponent = x
    var near = _near_one(abs(x), exponent).cast[F64]()
    var s = (near - 1) / (near + 1)
    var z = s * s
    var series = ((((z * (1.0 / 11) + 1.0 / 9) * z + 1.0 / 7) * z + 1.0 / 5) * z + 1.0 / 3) * z + 1
    var logarithm = y.cast[F64]() * (exponent.cast[F64]() + s * 2.8853900817779268 * series)
    var rough = _at_most(129, _at_least(-191, logarithm.cast[F32]()))
    var whole = rough + BIASED
    var rest = (logarithm - (whole - BIASED).cast[F64]()).cast[F32]()
    var size = _scale(_exp2_mantissa(_at_most(0.51, _at_least(-0.51, rest))), whole, rough, 63, 129)
    size = (x.eq(0) & ~y.eq(0)).select(y.lt(0).select(type_of(x)(INFINITY.cast[F32]()), type_of(x)(0)), size)
    var is_whole = y.__round__().eq(y)
    var signed = (is_whole & ~((y * 0.5).__round__() * 2).eq(y)).select(_with_sign(size, x), size)
    return (x.lt(0) & ~is_whole).select(type_of(x)(NAN.cast[F32]()), signed)


@always_inline
def sine[quarters: UInt32](x: Floats) -> type_of(x):
    """That of x + quarters * π / 2, for x below 2^20. Whole quarter turns are taken off in doubles."""
    var whole = x * 0.636619772 + WHOLE
    var turns = (whole - WHOLE).cast[F64]()
    var r = (x.cast[F64]() - turns * 1.5707963267341256 - turns * 6.077100506506192e-11).cast[F32]()
    var z = r * r
    var odd = _with_sign(r + r * z * (((z * (1.0 / 362880) - 1.0 / 5040) * z + 1.0 / 120) * z - 1.0 / 6), r)
    var even = ((((z * (-1.0 / 3628800) + 1.0 / 40320) * z - 1.0 / 720) * z + 1.0 / 24) * z - 0.5) * z + 1
    var quadrant = bitcast[U32](whole) + quarters
    return bitcast[F32](bitcast[U32]((quadrant & 1).eq(0).select(odd, even)) ^ (quadrant >> 1 << 31))
