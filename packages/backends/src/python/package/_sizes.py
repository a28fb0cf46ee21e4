"""What shape functions compute with. Whole numbers may be symbolic. Floats fix the sizes that go into them."""

import math
from typing import Any

import torch

from_axes = math.prod
largest, smallest = torch.sym_max, torch.sym_min


def function(name: str, dtype: torch.dtype, *operands: Any) -> Any:
    """PyTorch's function of that name, on numbers of that type."""
    with torch.utils._python_dispatch._disable_current_modes():
        return getattr(torch, name)(*(torch.tensor(float(each), dtype=dtype, device="cpu") for each in operands)).item()


def convert(value: Any, dtype: torch.dtype) -> Any:
    if dtype == torch.bool:
        return bool(value)
    if dtype.is_floating_point:
        return function("clone", dtype, value)
    whole = value if isinstance(value, torch.SymInt) else int(value)
    if dtype.itemsize == 8:
        return whole
    limits = torch.iinfo(dtype)
    if isinstance(value, float):
        return min(max(whole, limits.min), limits.max)
    return (whole - limits.min) % 2**limits.bits + limits.min


def type_for(tensors: Any, bindings: Any) -> torch.dtype:
    """The type of an output, from the types that the arguments have in each binding and that the output has there."""
    for dtypes, result in bindings:
        if all(tensor is None or tensor.dtype == dtype for tensor, dtype in zip(tensors, dtypes, strict=True)):
            return result
    raise ValueError(f"There is no kernel for the types {[tensor.dtype for tensor in tensors if tensor is not None]}.")


def unknown(*operands: Any) -> int:
    raise NotImplementedError("PyTorch cannot trace a size that is made of random numbers or of the bits of a float.")
