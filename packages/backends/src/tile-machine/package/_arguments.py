"""Checks a call's arguments, as far as that needs no sizes."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from . import _host as host

DTYPE_NAMES = {dtype: name for name, dtype in host.DTYPES.items()}
NOT_IN_NUMPY = (torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2)
OVERLAP_EFFORT = 1_000_000


class ArgumentError(ValueError):
    """A call that was refused for its arguments, before it changed anything."""


class RunError(RuntimeError):
    """A subscript out of range or an integer division by zero, in a kernel that ran on the CPU."""


@dataclass(frozen=True)
class TensorRule:
    name: str
    type: str
    """A type, or the name of a type variable."""
    sizes: tuple[str, ...]
    starred: bool = False
    optional: bool = False
    inout: bool = False
    listed: bool = False

    def leading_axes(self, tensor: torch.Tensor) -> int:
        """How many of the tensor's axes the starred size stands for."""
        return tensor.dim() - len(self.sizes) + 1


@dataclass(frozen=True)
class ParamRule:
    name: str
    type: str
    optional: bool = False
    passed: bool = False
    """Whether only kernels read it, so that one plan serves all its values."""


Given = Sequence[tuple[TensorRule, torch.Tensor]]


def require(condition: object, *message: object) -> None:
    if not condition:
        raise ArgumentError("".join(str(part) for part in message))


def as_tensor(rule: TensorRule, array: object) -> object:
    """A NumPy array as a tensor on the same memory, or on a copy if it is read-only or runs backwards."""
    if not isinstance(array, np.ndarray):
        return array
    shared = array.flags.writeable and array.flags.aligned and min(array.strides, default=0) >= 0
    require(
        shared or not rule.inout, rule.name, " is updated in place, so it must be writable, with no negative stride."
    )
    try:
        return torch.from_numpy(array if shared else array.copy())
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{rule.name} cannot be used as a tensor: {error}") from None


def given_tensors(rules: Sequence[TensorRule], tensors: Sequence[object]) -> Given:
    """The tensors that were given, once they are known to be tensors of the right ranks on one device."""
    given: list[tuple[TensorRule, torch.Tensor]] = []
    for rule, tensor in zip(rules, tensors, strict=True):
        if tensor is None and rule.optional:
            continue
        if not isinstance(tensor, torch.Tensor):
            raise ArgumentError(f"{rule.name} must be a PyTorch tensor, not {type(tensor).__name__}.")
        if tensor.layout != torch.strided or tensor.is_nested:
            raise ArgumentError(f"{rule.name} must be a dense tensor.")
        rank = len(rule.sizes) - rule.starred
        if tensor.dim() < rank or (tensor.dim() > rank and not rule.starred):
            count = f"{'at least ' * rule.starred}{rank} {'axis' if rank == 1 else 'axes'}"
            shape = f"[{'*' * rule.starred}{', '.join(rule.sizes)}]"
            raise ArgumentError(f"{rule.name} must have {count}, {shape}, but its shape is {list(tensor.shape)}.")
        if given and tensor.device != given[0][1].device:
            first, other = given[0]
            raise ArgumentError(f"{rule.name} is on {tensor.device}, but {first.name} is on {other.device}.")
        given.append((rule, tensor))
    return given


def bind_types(given: Given, variables: Sequence[str], built: Sequence[tuple[str, ...]]) -> dict[str, str]:
    """The type of each variable. One that no tensor binds takes its first."""
    binders: dict[str, str] = {}
    for rule, tensor in given:
        dtype = DTYPE_NAMES.get(tensor.dtype, str(tensor.dtype))
        at = variables.index(rule.type) if rule.type in variables else None
        allowed = [rule.type] if at is None else list(dict.fromkeys(types[at] for types in built))
        if dtype not in allowed:
            reason = f", as {binders[rule.type]} is" if rule.type in binders else ""
            raise ArgumentError(f"{rule.name} must be {' or '.join(allowed)}{reason}, but it is {dtype}.")
        if at is not None:
            binders.setdefault(rule.type, rule.name)
            built = [types for types in built if types[at] == dtype]
    return dict(zip(variables, built[0], strict=True))


def bind_stars(given: Given) -> dict[str, tuple[int, ...]]:
    """The axes that each starred size stands for."""
    stars: dict[str, tuple[str, tuple[int, ...]]] = {}
    for rule, tensor in given:
        if rule.starred:
            axes = tuple(tensor.shape[: rule.leading_axes(tensor)])
            first, expected = stars.setdefault(rule.sizes[0], (rule.name, axes))
            if axes != expected:
                raise ArgumentError(
                    f"The axes *{rule.sizes[0]} of {rule.name} must be {list(expected)}, as in {first}, "
                    f"but they are {list(axes)}."
                )
    return {star: axes for star, (_, axes) in stars.items()}


def merged_layout(rule: TensorRule, tensor: torch.Tensor) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """The shape and strides with the starred axes as one, or None if no single stride walks them."""
    shape, strides = tuple(tensor.shape), tensor.stride()
    if not rule.starred:
        return shape, strides
    count = rule.leading_axes(tensor)
    steps = [(size, stride) for size, stride in zip(shape[:count], strides, strict=False) if size != 1]
    if tensor.numel() and any(outer[1] != inner[0] * inner[1] for outer, inner in zip(steps, steps[1:], strict=False)):
        return None
    return (math.prod(shape[:count]), *shape[count:]), (steps[-1][1] if steps else 0, *strides[count:])


def param_converter(name: str, dtype: str) -> Callable[[Any], Any]:
    """A function that checks a param's value and gives it as a `bool`, an `int` or a `float`."""
    element = host.DTYPES[dtype]

    def to_bool(value: Any) -> bool:
        if value is True or value is False or isinstance(value, np.bool_):
            return bool(value)
        raise ArgumentError(f"{name} must be True or False, not {value!r}.")

    def to_float(value: Any) -> float:
        if type(value) is not float and (isinstance(value, bool) or not isinstance(value, numbers.Real)):
            raise ArgumentError(f"{name} must be a number, not {value!r}.")
        return float(value if element.itemsize >= 4 else host.rounded(value, dtype))

    if element == torch.bool or element.is_floating_point:
        return to_float if element.is_floating_point else to_bool
    lowest, highest = torch.iinfo(element).min, torch.iinfo(element).max

    def to_int(value: Any) -> int:
        whole = type(value) is int or (isinstance(value, numbers.Integral) and not isinstance(value, bool))
        if not whole or not lowest <= value <= highest:
            raise ArgumentError(f"{name} must be an integer that fits {dtype}, not {value!r}.")
        return host.wrap(int(value))

    return to_int


def byte_span(tensor: torch.Tensor) -> int:
    reach = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return (reach + 1) * tensor.itemsize if tensor.numel() else 0


def check_self_overlap(rule: TensorRule, tensor: torch.Tensor) -> None:
    steps = sorted((stride, size) for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1)
    reaches = [sum((size - 1) * stride for stride, size in steps[:at]) for at in range(len(steps))]
    if not tensor.numel() or all(stride > reach for (stride, _), reach in zip(steps, reaches, strict=True)):
        return
    if tensor.nbytes <= byte_span(tensor):  # there is room, and its axes interleave: look at every element
        offsets = sum(np.ix_(*(np.arange(size) * stride for stride, size in steps)))
        if np.unique(offsets).size == tensor.numel():
            return
    raise ArgumentError(f"{rule.name} is updated in place, but it overlaps itself. Pass a copy.")


def share_memory(first: torch.Tensor, second: torch.Tensor) -> bool:
    """Whether the tensors have a byte in common. NumPy works that out from the addresses, and reads nothing."""

    def outline(tensor: torch.Tensor) -> Any:
        strides = tuple(stride * tensor.itemsize for stride in tensor.stride())
        layout = {"shape": tuple(tensor.shape), "strides": strides, "typestr": f"<i{tensor.itemsize}", "version": 3}
        return np.asarray(SimpleNamespace(__array_interface__={**layout, "data": (tensor.data_ptr(), True)}))

    try:
        return bool(np.shares_memory(outline(first), outline(second), max_work=OVERLAP_EFFORT))  # type: ignore[arg-type,unused-ignore]
    except np.exceptions.TooHardError:
        return True
