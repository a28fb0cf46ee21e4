"""Runs an operator on DTensors. On each axis of the mesh it takes the rule that moves the fewest bytes."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

from . import _library
from ._dispatch import Operator

Rule = list[Placement]


def _rules(operator: Operator, tensors: Sequence[Any], shapes: Sequence[Any], devices: int) -> Iterator[Rule]:
    """Placements for the arguments and outputs. `devices` is the number that a cut axis would be shared among."""
    declared = (*operator.arguments, *operator.outputs)
    extra = [0 if shape is None else len(shape) - each.rank for shape, each in zip(shapes, declared, strict=True)]
    yield [Replicate()] * len(declared)
    for sharding in operator.shardings:
        if sharding.even:
            at, axis = sharding.even
            if tensors[at].shape[axis + extra[at]] % devices:
                continue
        cuts = list(zip(sharding.placements, declared, extra, strict=True))
        stars = [
            more + 1
            for (place, each, more), shape in zip(cuts, shapes, strict=True)
            if each.starred and place == 0 and shape is not None
        ]
        for leading in range(min(stars, default=1)):
            yield [
                Shard(leading if each.starred and place == 0 else place + more)
                if isinstance(place, int)
                else Partial()
                if place == "partial"
                else Replicate()
                for place, each, more in cuts
            ]


def _choose(operator: Operator, tensors: Sequence[Any], shapes: Sequence[Any], mesh: Any) -> list[Rule]:
    chosen: list[Rule] = []
    for axis in range(mesh.ndim):
        given = [(at, tensor) for at, tensor in enumerate(tensors) if tensor is not None]
        best: tuple[Any, Rule] | None = None
        for rule in _rules(operator, tensors, shapes, 1):
            moved = [(at, tensor) for at, tensor in given if tensor.placements[axis] != rule[at]]
            sent = sum(
                tensor.numel() * tensor.itemsize for _, tensor in moved if not tensor.placements[axis].is_replicate()
            )
            if any(operator.arguments[at].inout for at, _ in moved) or (best and (sent, len(moved)) >= best[0]):
                continue
            devices = mesh.size(axis)
            for earlier, other in enumerate(chosen):
                devices *= mesh.size(earlier) if other == rule else 1
            if rule in _rules(operator, tensors, shapes, devices):
                best = (sent, len(moved)), rule
        if best is None:
            inouts = ", ".join(
                f"{operator.arguments[at].name} is {tensor.placements}"
                for at, tensor in given
                if operator.arguments[at].inout
            )
            raise ValueError(f"{operator.name} cannot work in place where {inouts}. Redistribute before the call.")
        chosen.append(best[1])
    return chosen


def _run(operator: Operator, tensors: Sequence[Any], params: Sequence[Any]) -> Any:
    mesh = next(tensor.device_mesh for tensor in tensors if isinstance(tensor, DTensor))
    for tensor, declared in zip(tensors, operator.arguments, strict=True):
        if tensor is not None and getattr(tensor, "device_mesh", None) != mesh:
            raise ValueError(f"{declared.name} must be a DTensor on the same mesh as the other arguments.")
    layouts = _library.output_layouts(operator, tensors, params)
    shapes = [*(None if tensor is None else tensor.shape for tensor in tensors), *(shape for shape, _ in layouts)]
    placements = list(zip(*_choose(operator, tensors, shapes, mesh), strict=True))

    def local(tensor: Any, wanted: tuple[Placement, ...]) -> torch.Tensor:
        return (tensor if tensor.placements == wanted else tensor.detach().redistribute(mesh, wanted))._local_tensor

    def whole(part: torch.Tensor, shape: Any, placed: tuple[Placement, ...]) -> DTensor:
        strides = torch._prims_common.make_contiguous_strides_for(torch.Size(shape))
        return DTensor.from_local(part, mesh, placed, shape=torch.Size(shape), stride=strides)

    with torch.no_grad():
        parts = [
            tensor if tensor is None else local(tensor, wanted)
            for tensor, wanted in zip(tensors, placements, strict=False)
        ]
        outputs = _library.as_tuple(_library.invoke(operator, parts, params))
        count = len(tensors)
        return _library.from_tuple(list(map(whole, outputs, shapes[count:], placements[count:])))


def register(operator: Operator, overload: Any, library: torch.library.Library) -> None:
    def dispatch(cls: type, function: Any, types: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return _run(operator, *_library.unpack(operator, args, kwargs))

    torch.library.register_torch_dispatch(overload, DTensor, dispatch, lib=library)
