"""Converts between quantised codes and floats in fewer or quicker instructions than a GPU's general conversions."""

import triton
import triton.language as tl


@triton.jit
def small_as_float(x: tl.tensor) -> tl.tensor:
    """An integer of fewer than 22 bits is added to the last digits of 1.5 * 2^23."""
    return (x.to(tl.int32) + 0x4B400000).to(tl.float32, bitcast=True) - 12582912.0


@triton.jit
def float_as_small(x: tl.tensor, LOWEST: tl.constexpr, HIGHEST: tl.constexpr) -> tl.tensor:
    """Truncates and saturates, with NaN as 0."""
    return tl.minimum(tl.maximum(tl.where(x == x, x, 0.0), LOWEST * 1.0), HIGHEST * 1.0).to(tl.int32)


@triton.constexpr_function
def _pairs_text(is_bf16: bool, high_first: bool, flip: int, offset: int) -> str:
    """Four bytes give four pairs. A half goes into the last digits of 128 or of 1024, which is then taken off."""
    kind, top, base = ("bf16x2", 0x43, 0x4300) if is_bf16 else ("f16x2", 0x64, 0x6400)
    bias = base - offset if offset <= 0 else base - 2 * offset
    first, second = ("high", "low") if high_first else ("low", "high")
    lines = [".reg .b32 low, high, a, b, bias", f"mov.b32 bias, {bias * 0x10001}", "shr.b32 high, $4, 4"]
    for half, source in (("low", "$4"), ("high", "high")):
        lines += [f"and.b32 {half}, {source}, 0x0f0f0f0f", f"xor.b32 {half}, {half}, {flip * 0x01010101}"]
    lines += [f"prmt.b32 a, {first}, {second}, 0x5140", f"prmt.b32 b, {first}, {second}, 0x7362"]
    for at in range(4):
        source, picks = "ab"[at // 2], (0x4140, 0x4342)[at % 2]
        lines += [f"prmt.b32 ${at}, {source}, {top * 0x01010101}, {picks}", f"sub.{kind} ${at}, ${at}, bias"]
    return "{ " + "; ".join(lines) + "; }"


@triton.jit
def _halves(
    packed: tl.tensor, DTYPE: tl.constexpr, HIGH_FIRST: tl.constexpr, FLIP: tl.constexpr, OFFSET: tl.constexpr
) -> tl.tensor:
    TEXT: tl.constexpr = _pairs_text(DTYPE == tl.bfloat16, HIGH_FIRST, FLIP, OFFSET)
    pairs = tl.inline_asm_elementwise(TEXT, "=&r,=&r,=&r,=&r,r", [packed], tl.int32, True, 4)
    return pairs.to(tl.int16).to(DTYPE, bitcast=True), (pairs >> 16).to(tl.int16).to(DTYPE, bitcast=True)


@triton.jit
def plain_halves(
    packed: tl.tensor, DTYPE: tl.constexpr, HIGH_FIRST: tl.constexpr, FLIP: tl.constexpr, OFFSET: tl.constexpr
) -> tl.tensor:
    """What `_halves` gives, where there is no PTX."""
    word = packed.to(tl.int32)
    first, second = word >> (4 if HIGH_FIRST else 0), word >> (0 if HIGH_FIRST else 4)
    return ((first & 15 ^ FLIP) + OFFSET).to(DTYPE), ((second & 15 ^ FLIP) + OFFSET).to(DTYPE)


@triton.jit
def nibbles(
    packed: tl.tensor, DTYPE: tl.constexpr, HIGH_FIRST: tl.constexpr, FLIP: tl.constexpr, OFFSET: tl.constexpr
) -> tl.tensor:
    """The two halves of each byte along the last axis, as `(half ^ FLIP) + OFFSET` in a 16-bit float."""
    if packed.numel < 4:
        first, second = plain_halves(packed, DTYPE, HIGH_FIRST, FLIP, OFFSET)
    else:
        first, second = _halves(packed, DTYPE, HIGH_FIRST, FLIP, OFFSET)
    return tl.interleave(first, second)
