"""The arithmetic of plans. Integers are `int`s and floats are NumPy scalars; no operation fails."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

Float = np.floating[Any]

DTYPES = {
    "bool": torch.bool,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "u8": torch.uint8,
    "u16": torch.uint16,
    "u32": torch.uint32,
    "u64": torch.uint64,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
SIGNED_OF_WIDTH = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
E4M3_LARGEST = 448.0

f32, f64 = np.float32, np.float64
exp, exp2, expm1, log, log2, log1p = np.exp, np.exp2, np.expm1, np.log, np.log2, np.log1p
sqrt, sin, cos, tanh, floor, ceil, rint = np.sqrt, np.sin, np.cos, np.tanh, np.floor, np.ceil, np.rint
fmod, power, minimum, maximum = np.fmod, np.power, np.minimum, np.maximum


def _through_torch(function: Callable[[torch.Tensor], torch.Tensor]) -> Callable[[Any], Any]:
    return lambda x: function(torch.from_numpy(np.array(x))).numpy()[()]


erf, erfc, lgamma = _through_torch(torch.erf), _through_torch(torch.erfc), _through_torch(torch.lgamma)


def rsqrt(x: Any) -> Any:
    return type(x)(1 / math.sqrt(x)) if x > 0 else type(x)(1) / np.sqrt(x)


def sigmoid(x: Any) -> Any:
    return type(x)(1 / (1 + np.exp(-f64(x))))


def wrap(x: int) -> int:
    return (x + 2**63) % 2**64 - 2**63


def quot(a: int, b: int) -> int:
    if b == 0:
        return 0
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def rem(a: int, b: int) -> int:
    return a - quot(a, b) * b


def ceil_pow2(x: int) -> int:
    return 1 << max(x - 1, 0).bit_length()


def to_i64(x: Any) -> int:
    return 0 if math.isnan(x) else int(max(-(2**63), min(float(x), 2**63 - 1)))


def _stored(x: Any, dtype: str) -> torch.Tensor:
    value = np.clip(x, -E4M3_LARGEST, E4M3_LARGEST) if dtype == "f8e4m3" else x
    return torch.tensor(float(value), dtype=torch.float64, device="cpu").to(DTYPES[dtype])


def _widened(element: torch.Tensor) -> Float:
    return (f64 if element.dtype == torch.float64 else f32)(element.double().item())


def rounded(x: Any, dtype: str) -> Float:
    return _widened(_stored(x, dtype))


def to_bits(x: Any, dtype: str) -> int:
    width = DTYPES[dtype].itemsize
    return wrap(int(_stored(x, dtype).view(SIGNED_OF_WIDTH[width])) % 256**width)


def from_bits(bits: int, dtype: str) -> Float:
    low_bits = torch.tensor(bits, device="cpu").to(SIGNED_OF_WIDTH[DTYPES[dtype].itemsize])
    return _widened(low_bits.view(DTYPES[dtype]))


def uniform(seed: int, position: int) -> Float:
    """Philox4x32-10."""
    word = 2**32
    key = [seed % word, (seed >> 32) % word]
    counter = [(position >> 2) % word, (position >> 34) % word, 0, 0]
    for _ in range(10):
        first, second = divmod(0xD2511F53 * counter[0], word), divmod(0xCD9E8D57 * counter[2], word)
        counter = [second[0] ^ counter[1] ^ key[0], second[1], first[0] ^ counter[3] ^ key[1], first[1]]
        key = [(key[0] + 0x9E3779B9) % word, (key[1] + 0xBB67AE85) % word]
    return f32((counter[position % 4] >> 8) / 2**24)
