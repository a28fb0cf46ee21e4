"""The float functions. Those of `f32` that kernels spend time in are polynomials, and the C library does the rest."""

import std.math
from std.ffi import external_call

from . import single
from .lanes import INFINITY, abs, all_lanes, any_lanes
from .types import *


@no_inline
def _from_library[name: StaticString](x: SIMD) -> type_of(x):
    var result = x
    for lane in range(x.length):
        result[lane] = external_call[name, Float64](x[lane].cast[F64]()).cast[x.dtype]()
    return result


@no_inline
def _from_library[name: StaticString](a: SIMD, b: type_of(a)) -> type_of(a):
    var result = a
    for lane in range(a.length):
        result[lane] = external_call[name, Float64](a[lane].cast[F64](), b[lane].cast[F64]()).cast[a.dtype]()
    return result


@always_inline
def sqrt(x: SIMD) -> type_of(x):
    return std.math.sqrt(x)


@always_inline
def rsqrt(x: SIMD) -> type_of(x):
    return 1 / std.math.sqrt(x)


@always_inline
def floor(x: SIMD) -> type_of(x):
    return x.__floor__()


@always_inline
def ceil(x: SIMD) -> type_of(x):
    return x.__ceil__()


@always_inline
def round(x: SIMD) -> type_of(x):
    return x.__round__()


@always_inline
def exp(x: SIMD) -> type_of(x):
    comptime if x.dtype == F32:
        return single.exp(x.cast[F32]()).cast[x.dtype]()
    else:
        return _from_library["exp"](x)


@always_inline
def exp2(x: SIMD) -> type_of(x):
    comptime if x.dtype == F32:
        return single.exp2(x.cast[F32]()).cast[x.dtype]()
    else:
        return _from_library["exp2"](x)


@always_inline
def expm1(x: SIMD) -> type_of(x):
    comptime if x.dtype == F32:
        return single.expm1(x.cast[F32]()).cast[x.dtype]()
    else:
        return _from_library["expm1"](x)


@always_inline
def log(x: SIMD) -> type_of(x):
    comptime if x.dtype == F32:
        return single.log(x.cast[F32]()).cast[x.dtype]()
    else:
        return _from_library["log"](x)


@always_inline
def log2(x: SIMD) -> type_of(x):
    comptime if x.dtype == F32:
        return single.log2(x.cast[F32]()).cast[x.dtype]()
    else:
        return _from_library["log2"](x)


@always_inline
def log1p(x: SIMD) -> type_of(x):
    comptime if x.dtype == F32:
        return single.log1p(x.cast[F32]()).cast[x.dtype]()
    else:
        return _from_library["log1p"](x)


@always_inline
def tanh(x: SIMD) -> type_of(x):
    comptime if x.dtype == F32:
        return single.tanh(x.cast[F32]()).cast[x.dtype]()
    else:
        return _from_library["tanh"](x)


@always_inline
def erf(x: SIMD) -> type_of(x):
    comptime if x.dtype == F32:
        return single.erf(x.cast[F32]()).cast[x.dtype]()
    else:
        return _from_library["erf"](x)


@always_inline
def erfc(x: SIMD) -> type_of(x):
    return _from_library["erfc"](x)


@always_inline
def sigmoid(x: SIMD) -> type_of(x):
    comptime if x.dtype == F32:
        return single.sigmoid(x.cast[F32]()).cast[x.dtype]()
    else:
        return 1 / (1 + exp(-x))


@always_inline
def _circular[name: StaticString, quarters: UInt32](x: SIMD) -> type_of(x):
    comptime if x.dtype == F32:
        var large = abs(x).ge(1 << 20)
        var result = single.sine[quarters](x.cast[F32]()).cast[x.dtype]()
        return large.select(_from_library[name](x), result) if any_lanes(large) else result
    else:
        return _from_library[name](x)


@always_inline
def sin(x: SIMD) -> type_of(x):
    return _circular["sin", 0](x)


@always_inline
def cos(x: SIMD) -> type_of(x):
    return _circular["cos", 1](x)


@always_inline
def pow(a: SIMD, b: type_of(a)) -> type_of(a):
    comptime if a.dtype == F32:
        if all_lanes(abs(a).lt(INFINITY.cast[a.dtype]()) & abs(b).lt(INFINITY.cast[a.dtype]())):
            return single.power(a.cast[F32](), b.cast[F32]()).cast[a.dtype]()
    return _from_library["pow"](a, b)


@always_inline
def fmod(a: SIMD, b: type_of(a)) -> type_of(a):
    return _from_library["fmod"](a, b)


@no_inline
def lgamma(x: SIMD) -> type_of(x):
    """The C library's plain form writes a global, which threads would share."""
    var result = x
    var sign = Int32()
    for lane in range(x.length):
        result[lane] = external_call["lgamma_r", Float64](x[lane].cast[F64](), Pointer(to=sign)).cast[x.dtype]()
    return result
