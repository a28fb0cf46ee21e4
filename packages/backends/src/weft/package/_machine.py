"""Where kernels run, and how they are started."""

import ctypes
from typing import Any

import torch
import triton.language as tl

from . import _host
from ._arguments import RunError
from ._compiler import EMULATED
from ._plan import Buffer, Constant, Passed, Pointer, Scalar, Starter
from ._plan import PlannedLaunch as Launch

__all__ = ["ON_CPU", "PLACE", "Launch", "bind"]

ON_CPU = True
PLACE = "the CPU"

HELD_AS = {"bool": "u8", "u64": "i64", "f8e4m3": "u8", "f8e5m2": "u8"}


def _memory(buffer: Buffer, address: int) -> torch.Tensor:
    """A tensor over all the bytes that the buffer spans. Weft takes no bare address."""
    dtype = _host.DTYPES[HELD_AS.get(buffer.dtype, buffer.dtype)]
    if 0 in buffer.shape or not buffer.given:
        return torch.empty(1, dtype=dtype, device="cpu")
    span = 1 + buffer.span + sum((size - 1) * stride for size, stride in zip(buffer.shape, buffer.strides, strict=True))
    return torch.frombuffer((ctypes.c_char * (span * dtype.itemsize)).from_address(address), dtype=dtype)


def _arguments(launch: Launch, values: list[Any]) -> list[Any]:
    arguments: list[Any] = []
    for argument in launch.arguments:
        match argument:
            case Pointer(buffer):
                arguments += [_memory(buffer, values[buffer.slot]), *buffer.steps]
            case Scalar(value, kind):
                number = values[value.slot] if isinstance(value, Passed) else value
                convert = {"bool": bool, "f32": float}.get(kind, int)
                arguments.append(_host.to_bits(number, "f64") if kind == "f64" else convert(number))
            case Constant(value):
                arguments.append(value.item() if hasattr(value, "item") else value)
    return arguments


def _bind_launch(launch: Launch) -> Starter:
    if EMULATED:
        from ._stand_in import on_grid

        start = on_grid(launch.kernel, launch.programs)
    else:
        start = launch.kernel[(launch.programs,)]

    def run(values: list[Any], _stream: int) -> None:
        fault = torch.zeros(1, dtype=torch.int32, device="cpu")
        start(*_arguments(launch, values), fault, tl.int64, False, num_cpu_threads=torch.get_num_threads())
        if launch.checks and (number := int(fault)):
            raise RunError(launch.checks[number - 1])

    return run


def bind(launches: list[Launch], device: int) -> list[Starter]:
    return [_bind_launch(launch) for launch in launches]
