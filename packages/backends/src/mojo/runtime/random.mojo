"""Philox4x32-10."""

from .lanes import iota, zip_lanes
from .memory import store
from .target import LANES
from .types import *


@always_inline
def _words(seed: SIMD[I64, _], position: type_of(seed)) -> Array[SIMD[F32, seed.length], 4]:
    """The four fractions of a position's counter. Words lie in the low bits of 64, and the high bits do not count."""
    var a = (position >> 2).cast[U64]()
    var b = a >> 32
    var c = type_of(a)(0)
    var d = c
    var low = seed.cast[U64]()
    var high = low >> 32
    comptime for _ in range(10):
        var first = (a & 0xFFFFFFFF) * 0xD2511F53
        var second = (c & 0xFFFFFFFF) * 0xCD9E8D57
        a = (second >> 32) ^ b ^ low
        b = second
        c = (first >> 32) ^ d ^ high
        d = first
        low += 0x9E3779B9
        high += 0xBB67AE85
    return [_fraction(a), _fraction(b), _fraction(c), _fraction(d)]


@always_inline
def _fraction(word: SIMD) -> SIMD[F32, word.length]:
    return (word.cast[U32]() >> 8).cast[I32]().cast[F32]() * (1.0 / 16777216)


def uniform(seed: SIMD[I64, _], position: type_of(seed)) -> SIMD[F32, seed.length]:
    var words = _words(seed, position)
    var even = (position & 1).eq(0)
    return (position & 2).eq(0).select(even.select(words[0], words[1]), even.select(words[2], words[3]))


@no_inline
def draw(result: At[F32], seed: Int, first: Int, count: Int):
    """At consecutive positions, where all four words of each counter are used."""
    var at = 0
    while at < count:
        if (first + at) & 3 != 0 or at + 4 * LANES > count:
            result[unsafe_offset=at] = uniform(seed, first + at)
            at += 1
            continue
        var words = _words(VI64(seed), iota().cast[I64]() * 4 + (first + at))
        var even_low, even_high = zip_lanes(words[0], words[2])
        var odd_low, odd_high = zip_lanes(words[1], words[3])
        result.unsafe_offset(at).unsafe_store(even_low.interleave(odd_low))
        result.unsafe_offset(at + 2 * LANES).unsafe_store(even_high.interleave(odd_high))
        at += 4 * LANES
