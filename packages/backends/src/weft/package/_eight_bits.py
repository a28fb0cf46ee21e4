"""8-bit floats, which Weft lacks, held as bytes."""

import triton
import triton.language as tl


@triton.jit
def _narrowed(x: tl.tensor, DIGITS: tl.constexpr, BIAS: tl.constexpr, TOP: tl.constexpr) -> tl.tensor:
    """Rounds to `DIGITS` bits after the point, with ties to even. What is too large gets the code `TOP`."""
    bits = x.to(tl.int32, bitcast=True)
    size = bits & 0x7FFFFFFF
    CUT: tl.constexpr = 23 - DIGITS
    normal = (size - ((127 - BIAS) << 23) + (1 << (CUT - 1)) - 1 + ((size >> CUT) & 1)) >> CUT
    # Beside this power of two, the last place of an `f32` is the step between subnormal codes.
    OFFSET: tl.constexpr = 24 - BIAS - DIGITS
    subnormal = (tl.abs(x) + 2.0**OFFSET).to(tl.int32, bitcast=True) - ((127 + OFFSET) << 23)
    code = tl.where(size < ((128 - BIAS) << 23), subnormal, tl.minimum(normal, TOP))
    return (tl.where(x != x, 0x7F, code) | ((bits >> 24) & 0x80)).to(tl.uint8)


@triton.jit
def to_f8e4m3(x: tl.tensor) -> tl.tensor:
    return _narrowed(x, 3, 7, 0x7E)


@triton.jit
def to_f8e5m2(x: tl.tensor) -> tl.tensor:
    return _narrowed(x, 2, 15, 0x7C)


@triton.jit
def from_f8e4m3(byte: tl.tensor) -> tl.tensor:
    """Its bits in an `f16` are 256 times too small."""
    bits = byte.to(tl.int32)
    half = (((bits & 0x80) << 8) | ((bits & 0x7F) << 7)).to(tl.uint16).to(tl.float16, bitcast=True)
    return tl.where((bits & 0x7F) == 0x7F, float("nan"), half.to(tl.float32) * 256.0)


@triton.jit
def from_f8e5m2(byte: tl.tensor) -> tl.tensor:
    return (byte.to(tl.int32) << 8).to(tl.uint16).to(tl.float16, bitcast=True).to(tl.float32)
