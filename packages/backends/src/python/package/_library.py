"""Registers operators with torch.library: their kernels, shapes, gradients and ways to be sharded."""

import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._dispatch import Operator

_DTENSOR = "torch.distributed.tensor"
_overloads: dict[Operator, Any] = {}
_sharded: set[Operator] = set()
_lock = threading.RLock()


def _open_library() -> torch.library.Library:
    """The namespace is the package's name, with a number if a package of that name has been loaded before."""
    claimed = vars(torch.library).setdefault("_einkorn_libraries", {})
    name = str(__package__).replace(".", "_")
    namespace = next(each for each in (name, *(f"{name}_{n + 2}" for n in range(len(claimed)))) if each not in claimed)
    return claimed.setdefault(namespace, torch.library.Library(namespace, "FRAGMENT"))


_library = _open_library()


def as_tuple(result: Any) -> tuple[torch.Tensor, ...]:
    return result if isinstance(result, tuple) else () if result is None else (result,)


def from_tuple(outputs: Sequence[torch.Tensor]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs) or None


def unpack(operator: Operator, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """The dispatcher leaves out arguments that have their defaults."""
    return [*args, *[None] * (len(operator.arguments) - len(args))], [kwargs.get(name) for name in operator.params]


def invoke(operator: Operator, tensors: Sequence[Any], params: Sequence[Any]) -> Any:
    named = dict(zip(operator.params, params, strict=True))
    return register(operator)(*tensors, **named, spec_digest=operator.digest)


def output_layouts(operator: Operator, tensors: Sequence[Any], params: Sequence[Any]) -> list[tuple[Any, torch.dtype]]:
    for tensor, declared in zip(tensors, operator.arguments, strict=True):
        least = declared.rank - declared.starred
        if tensor is not None and (tensor.dim() < least or (tensor.dim() > least and not declared.starred)):
            count = f"{'at least ' * declared.starred}{least} {'axis' if least == 1 else 'axes'}"
            raise ValueError(f"{declared.name} must have {count}, but its shape is {list(tensor.shape)}.")
    return operator.layouts(tensors, params)  # type: ignore[return-value]


def _define(operator: Operator) -> Any:
    from . import _autograd

    def kernel(function: Callable[[Operator, list[Any], list[Any]], Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: function(operator, *unpack(operator, args, kwargs))

    def allocate(operator: Operator, tensors: list[Any], params: list[Any]) -> Any:
        device = next((tensor.device for tensor in tensors if tensor is not None), None)
        layouts = output_layouts(operator, tensors, params)
        return from_tuple([torch.empty(shape, dtype=dtype, device=device) for shape, dtype in layouts])

    def track(operator: Operator, tensors: list[Any], params: list[Any]) -> Any:
        if _autograd.needs_graph(operator, tensors):
            return _autograd.record(operator, tensors, params)
        with torch._C._AutoDispatchBelowAutograd():
            return invoke(operator, tensors, params)

    name = operator.name
    _library.define(name + operator.schema, tags=(torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout))
    _library.impl(name, kernel(_autograd.launch), "CompositeExplicitAutograd")
    _library.impl(name, kernel(track), "Autograd")
    overload = getattr(getattr(torch.ops, _library.ns), name).default
    torch.library.register_fake(overload, kernel(allocate), lib=_library)
    return overload


def register(operator: Operator) -> Any:
    """Gives the operator's overload. DTensor is slow to import, so its rules wait until someone else has done so."""
    if operator not in _overloads or (operator not in _sharded and _DTENSOR in sys.modules):
        with _lock:
            if operator not in _overloads:
                _overloads[operator] = _define(operator)
            if operator not in _sharded and _DTENSOR in sys.modules:
                from . import _sharding

                _sharding.register(operator, _overloads[operator], _library)
                _sharded.add(operator)
    return _overloads[operator]
