"""How a launch is specialised for the tensors at hand. Nothing here touches a device."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._host import DTYPES
from ._plan import VECTOR_BYTES, Box, Constant, Passed, Patch, PlannedLaunch, Pointer, Scalar

TYPE_CODES = {
    **{dtype: dtype for dtype in DTYPES},
    **{"bool": "u8", "u64": "i64", "f8e4m3": "fp8e4nv", "f8e5m2": "fp8e5", "f16": "fp16", "f32": "fp32", "f64": "fp64"},
}


@dataclass(frozen=True)
class Parameter:
    """One parameter of a kernel. With a `slot`, each call supplies the value or the descriptor's address."""

    type: str
    """`constexpr`, a type code, or `*` and a type code, as in Triton's signatures."""
    value: Any = None
    slot: int | None = None
    multiple_of: int = 1


def specialise(
    launch: PlannedLaunch,
    box_parameters: Callable[[Box], list[Parameter]],
    patch_parameter: Callable[[Patch], Parameter] = lambda _: constant(None),
) -> list[Parameter]:
    """The kernel's parameters, but for `INDEX` and `CHAINED`."""
    index = "i32" if launch.small else "i64"
    # A transposed tensor runs along an axis that is not its last, whose length then matters to vector loads.
    runs = {
        buffer.shape[axis]: buffer.vector
        for buffer in launch.buffers
        if (axis := buffer.contiguous_axis) is not None and axis < len(buffer.shape) - 1
    }
    parameters: list[Parameter] = []
    for argument in launch.arguments:
        match argument:
            case Pointer():
                parameters += _pointer_parameters(argument, index)
            case Box():
                parameters += box_parameters(argument)
            case Patch():
                parameters.append(patch_parameter(argument))
            case Scalar():
                parameters.append(_scalar_parameter(argument, index, runs))
            case Constant(value):
                parameters.append(constant(_plain(value)))
    return parameters


def _plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def constant(value: Any) -> Parameter:
    return Parameter("constexpr", value)


def _pointer_parameters(pointer: Pointer, index: str) -> list[Parameter]:
    buffer = pointer.buffer
    vectorises, contiguous_axis = buffer.vectorises, buffer.contiguous_axis
    multiple = VECTOR_BYTES if vectorises else 1
    parameters = [Parameter(f"*{TYPE_CODES[buffer.dtype]}", slot=buffer.slot, multiple_of=multiple)]
    for axis, step in enumerate(buffer.steps):
        later, dense = buffer.shape[axis + 1 :], math.prod(buffer.shape[axis + 1 :])
        if axis == contiguous_axis:
            parameters.append(constant(1))
        elif len(later) <= pointer.fixed_axes and (step == dense or (buffer.shape[axis] == 1 and not dense % step)):
            parameters.append(constant(dense))
        else:
            parameters.append(Parameter(index, step, multiple_of=buffer.vector if vectorises else 1))
    return parameters


def _scalar_parameter(scalar: Scalar, index: str, runs: dict[int, int]) -> Parameter:
    kind = {"index": index, "bool": "u1"}.get(scalar.type) or TYPE_CODES[scalar.type]
    if isinstance(scalar.value, Passed):
        return Parameter(kind, slot=scalar.value.slot)
    value = _plain(scalar.value)
    grain = max(scalar.grain, runs.get(value, 1)) if scalar.type == "index" else scalar.grain
    return Parameter(kind, value, multiple_of=grain if grain > 1 and value % grain == 0 else 1)
