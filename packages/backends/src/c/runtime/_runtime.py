"""What the extension module leaves to Python: finding PyTorch and NumPy, allocating, and wording errors."""

import functools
import importlib
import importlib.util
import numbers
import sys
from collections.abc import Callable
from typing import Any

# A PyTorch tensor or a NumPy array. Neither library is imported until it is needed.
Tensor = Any


class ArgumentError(ValueError):
    """The call was refused for its arguments, and changed nothing."""


class RunError(RuntimeError):
    """A subscript was out of range, an integer was divided by zero, or the machine cannot run the call."""


# In the order of einkorn_dtype.
DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "float32", "float64"),
)
_TORCH_ONLY = ("float8_e4m3fn", "float8_e5m2", "bfloat16")


def _torch_allocator(torch: Any) -> Callable[..., Tensor]:
    """A function of shape, strides and dtype. The one that torch.compile's own code calls is much the quickest."""
    try:
        return torch._C._dynamo.guards._empty_strided_cpu
    except AttributeError:
        return lambda shape, strides, dtype: torch.empty_strided(shape, strides, dtype=dtype, device="cpu")


def _find_libraries() -> None:
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch and _hooks[_TORCH] is None:
        dtypes = tuple(getattr(torch, name, None) for name in DTYPES)
        _hooks[_TORCH : _TORCH + 3] = torch.Tensor, dtypes, _torch_allocator(torch)
    if numpy:
        _hooks[_NUMPY] = numpy.ndarray


def _adopt(value: Any, name: str, attempt: int) -> None:
    """Called on an argument that could not be read. If a second attempt fails too, it raises the reason."""
    _find_libraries()
    if attempt == 0:
        return
    if isinstance(value, _hooks[_TORCH] or ()):
        if not value.is_cpu:
            raise ArgumentError(f"{name} is on the device {value.device}, but this package runs on the CPU.")
        raise ArgumentError(f"{name} must be a strided tensor of real numbers, not {value.dtype} with {value.layout}.")
    if not isinstance(value, _hooks[_NUMPY] or ()):
        raise ArgumentError(f"{name} must be a PyTorch tensor or a NumPy array, not {type(value).__name__}.")
    if value.dtype.name not in DTYPES or value.dtype.name in _TORCH_ONLY or not value.dtype.isnative:
        raise ArgumentError(f"{name} has the NumPy type {value.dtype}, which is not supported. Convert it first.")
    if any(stride % value.itemsize for stride in value.strides):
        raise ArgumentError(f"{name} has strides that are not whole elements. Pass a copy of it.")
    raise ArgumentError(f"{name} is updated in place, but is read-only. Pass a writable array.")


def _to_scalar(value: Any, name: str, dtype: int) -> int | float:
    """Called on a param that is neither a float nor an integer of 64 bits."""
    if getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, numbers.Integral) and "float" not in DTYPES[dtype]:
        whole = int(value)
        if not -(2**63) <= whole < 2 ** (64 if DTYPES[dtype] == "uint64" else 63):
            raise ArgumentError(f"The param {name} has the type {DTYPES[dtype]}, which cannot hold {whole}.")
        return whole - 2**64 if whole >= 2**63 else whole
    if isinstance(value, numbers.Real):
        return float(value)
    raise ArgumentError(f"The param {name} must be a number, not {type(value).__name__}.")


def _allocate(shape: tuple[int, ...], dtype: int) -> Tensor:
    """For calls with no PyTorch argument. A type that NumPy lacks comes back as a PyTorch tensor."""
    name = DTYPES[dtype]
    if name not in _TORCH_ONLY and (_hooks[_NUMPY] or importlib.util.find_spec("numpy")):
        return (sys.modules.get("numpy") or importlib.import_module("numpy")).empty(shape, name)
    if not importlib.util.find_spec("torch"):
        raise ArgumentError(f"A result of type {name} needs PyTorch. Install it with `pip install torch`.")
    torch = importlib.import_module("torch")
    _find_libraries()
    return torch.empty(shape, dtype=getattr(torch, name), device="cpu")


# In the order that ek_python.c names. PyTorch has three items: its tensor type, its dtypes, and its allocator.
_TORCH, _NUMPY = 4, 7
_hooks: list[Any] = [ArgumentError, RunError, _adopt, _to_scalar, None, None, None, None, _allocate]

native = importlib.import_module("._native", __package__)
native.configure(_hooks)


def at_address(address: int) -> Callable[..., Any]:
    """The `run` of the einkorn_operator that lies there."""
    return functools.partial(native.call, address)


def prebuilt(number: int) -> Callable[..., Any]:
    return at_address(native.address(number))
