"""Sends a call straight to its kernels, or through PyTorch where that has to see it. Imports no PyTorch itself."""

import importlib
import itertools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

# A PyTorch tensor, or for kernels on a CPU a NumPy array.
Tensor = Any
Placement = int | str
"""The axis that is cut, counting a starred one as one, or "whole" or "partial"."""


@dataclass(frozen=True)
class Declared:
    name: str
    rank: int
    starred: bool = False
    optional: bool = False
    inout: bool = False


@dataclass(frozen=True)
class Sharding:
    placements: tuple[Placement, ...]
    """One for each argument, then one for each output."""
    even: tuple[int, int] | None = None
    """An argument and an axis of it that the devices must divide."""


@dataclass(frozen=True)
class Gradient:
    forward: str | None
    """The operator that also gives what is saved, if anything is."""
    backward: str
    inputs: tuple[tuple[str, int], ...]
    """What the backward operator takes: the value, shape or gradient of a forward argument or output."""
    differentiated: tuple[tuple[int, int], ...]
    """Each argument that has a gradient, and the output of the backward operator that holds it."""


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    digest: str
    """Of the spec and its gradient. It goes into torch.compile's graphs, so that their cache tells two builds apart."""
    schema: str
    run: Callable[[Sequence[Any], Sequence[Any]], Any]
    arguments: tuple[Declared, ...]
    params: tuple[str, ...]
    outputs: tuple[Declared, ...]
    layouts: Callable[[Sequence[Any], Sequence[Any]], list[tuple[tuple[Any, ...], str]]]
    """The shape and type of each output."""
    shardings: tuple[Sharding, ...]
    gradient: Gradient | str | None
    """Or the message that says why there is none. None where there are no floats to differentiate."""

    def __post_init__(self) -> None:
        _operators[self.name] = self
        if "torch" in sys.modules:
            _register(self.name)

    def call(self, tensors: Sequence[Any], params: Sequence[Any]) -> Any:
        torch = sys.modules["torch"]
        if torch.compiler.is_dynamo_compiling():
            overload = getattr(getattr(torch.ops, _register(self.name)), self.name).default
            return overload(*tensors, **dict(zip(self.params, params, strict=True)), spec_digest=self.digest)
        return _module("_autograd").call(self, tensors, params)

    @staticmethod
    def has_lists(*tensors: Any) -> bool:
        return any(isinstance(tensor, list | tuple) for tensor in tensors)

    def call_on_lists(self, tensors: Sequence[Any], params: Sequence[Any]) -> Any:
        """PyTorch knows the operator only on plain tensors, so this call breaks a graph, and has no gradient."""
        torch = sys.modules.get("torch")
        if torch and torch.compiler.is_dynamo_compiling():
            return torch.compiler.disable(self.call_on_lists)(tensors, params)
        if torch is None:
            return self.run(tensors, params)
        lists = [tensor if isinstance(tensor, list | tuple) else [tensor] for tensor in tensors]
        # Long lists are looked at one item at a time only if they might not be plain.
        are_tensors = set(map(type, itertools.chain(*lists))) <= {torch.Tensor, torch.nn.Parameter}
        if not is_plain(*(() if are_tensors and not torch.is_grad_enabled() else itertools.chain(*lists))):
            raise RuntimeError(
                f"{self.name} takes lists only of plain tensors, with no gradient. Call it under no_grad."
            )
        result = self.run(tensors, params)
        inouts = itertools.chain(*(items for items, rule in zip(lists, self.arguments, strict=True) if rule.inout))
        if not are_tensors:
            return updated(result, *inouts)
        torch.autograd.graph.increment_version(list(inouts))
        return result


_operators: dict[str, Operator] = {}


def _module(name: str) -> ModuleType:
    return sys.modules.get(f"{__package__}.{name}") or importlib.import_module(f".{name}", __package__)


def find(name: str) -> Operator:
    if name not in _operators:
        _module(f"_op_{name}")
    return _operators[name]


def _register(name: str) -> str:
    """Makes the operator known to torch.library, once, and gives its namespace."""
    return _module("_library").register(_operators[name]).namespace


# What torch.compiler.assume_constant_result sets: torch.compile runs the function, and does not trace it.
_register._dynamo_marked_constant = True  # type: ignore[attr-defined]


def is_plain(*tensors: Any) -> bool:
    """Whether nothing in PyTorch is watching: no compiler, tracer, transform, tensor subclass or gradient."""
    torch = sys.modules.get("torch")
    if torch is None:
        return True
    if torch.compiler.is_dynamo_compiling():
        return False
    core, plain = torch._C, torch.Tensor
    for tensor in tensors:
        if type(tensor) is plain or (tensor is not None and type(tensor) is torch.nn.Parameter):
            if tensor.requires_grad and core.is_grad_enabled():
                return False
        elif isinstance(tensor, plain):
            return False
    return not (
        core._len_torch_dispatch_stack()
        or core._are_functorch_transforms_active()
        or core._is_tracing()
        or torch.autograd.forward_ad._current_level >= 0
    )


def updated(result: Any, *inouts: Any) -> Any:
    """Tells autograd that the inouts have changed, so that it refuses to use what it saved of them."""
    torch = sys.modules.get("torch")
    if torch is not None:
        torch.autograd.graph.increment_version([inout for inout in inouts if isinstance(inout, torch.Tensor)])
    return result
