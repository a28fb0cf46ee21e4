"""How a launch is specialised for the tensors at hand. Nothing here touches a device."""

import math
from dataclasses import dataclass
from typing import Any

import torch
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from ._host import DTYPES
from ._plan import VECTOR_BYTES, Box, Constant, Passed, PlannedLaunch, Pointer, Scalar

CLIPPED_ROWS = 2**30
"""The length that a clipping descriptor gives to its rows: see `_boxes._box_corner`."""
LARGEST_STAGED_BYTES = 32768
"""A larger box is stored in halves, which leaves shared memory for one more stage of loads."""

TRITON_TYPES = {
    **{dtype: dtype for dtype in DTYPES},
    **{"bool": "u8", "u64": "i64", "f8e4m3": "fp8e4nv", "f8e5m2": "fp8e5", "f16": "fp16", "f32": "fp32", "f64": "fp64"},
}


@dataclass(frozen=True)
class Address:
    """Stands in for a tensor where Triton wants one."""

    address: int
    dtype: torch.dtype

    def data_ptr(self) -> int:
        return self.address


@dataclass(frozen=True)
class Descriptor:
    """A tensor descriptor, but for its address."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    block: tuple[int, ...]

    def at(self, address: int) -> TensorDescriptor:
        base = Address(address, DTYPES[{"bool": "u8", "u64": "i64"}.get(self.dtype, self.dtype)])
        return TensorDescriptor(base, list(self.shape), list(self.strides), list(self.block))


@dataclass(frozen=True)
class Parameter:
    """One parameter of a kernel. With a `slot`, each call supplies the value or the descriptor's address."""

    type: str
    """As Triton's signatures write it."""
    value: Any = None
    slot: int | None = None
    multiple_of: int = 1


@dataclass(frozen=True)
class Launch(PlannedLaunch):
    copies: frozenset[str] = frozenset({"loads", "stores"})
    """Which boxes may go through the copy engine."""
    chained: bool = True
    """Whether the kernel lets the next one start early, and waits for the one before."""

    def parameters(self) -> list[Parameter]:
        buffers, small = self.buffers, self.small
        index = "i32" if small else "i64"
        # A transposed tensor runs along an axis that is not its last, whose length then matters to vector loads.
        runs = {
            buffer.shape[axis]: buffer.vector
            for buffer in buffers
            if (axis := buffer.contiguous_axis) is not None and axis < len(buffer.shape) - 1
        }
        parameters: list[Parameter] = []
        for argument in self.arguments:
            match argument:
                case Pointer():
                    parameters += _pointer_parameters(argument, index)
                case Box():
                    allowed = self.narrow and ("stores" if argument.stores else "loads") in self.copies
                    parameters += _box_parameters(argument, allowed)
                case Scalar():
                    parameters.append(_scalar_parameter(argument, index, runs))
                case Constant(value):
                    parameters.append(_constant(_plain(value)))
        return [*parameters, _constant(tl.int32 if small else tl.int64), _constant(self.chained)]


def _plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def _constant(value: Any) -> Parameter:
    return Parameter("constexpr", value)


def _pointer_parameters(pointer: Pointer, index: str) -> list[Parameter]:
    buffer = pointer.buffer
    vectorises, contiguous_axis = buffer.vectorises, buffer.contiguous_axis
    multiple = VECTOR_BYTES if vectorises else 1
    parameters = [Parameter(f"*{TRITON_TYPES[buffer.dtype]}", slot=buffer.slot, multiple_of=multiple)]
    for axis, step in enumerate(buffer.steps):
        later, dense = buffer.shape[axis + 1 :], math.prod(buffer.shape[axis + 1 :])
        if axis == contiguous_axis:
            parameters.append(_constant(1))
        elif len(later) <= pointer.fixed_axes and (step == dense or (buffer.shape[axis] == 1 and not dense % step)):
            parameters.append(_constant(dense))
        else:
            parameters.append(Parameter(index, step, multiple_of=buffer.vector if vectorises else 1))
    return parameters


def _scalar_parameter(scalar: Scalar, index: str, runs: dict[int, int]) -> Parameter:
    kind = {"index": index, "bool": "u1"}.get(scalar.type) or TRITON_TYPES[scalar.type]
    if isinstance(scalar.value, Passed):
        return Parameter(kind, slot=scalar.value.slot)
    value = _plain(scalar.value)
    grain = max(scalar.grain, runs.get(value, 1)) if scalar.type == "index" else scalar.grain
    return Parameter(kind, value, multiple_of=grain if grain > 1 and value % grain == 0 else 1)


def _box_parameters(box: Box, allowed: bool) -> list[Parameter]:
    """The descriptor's first axis steps by 16 bytes, so that it can stand for all the buffer's other axes."""
    buffer, vector = box.buffer, box.buffer.vector
    transposed = buffer.contiguous_axis == box.rows.axis and not box.stores
    rows, columns = (box.columns, box.rows) if transposed else (box.rows, box.columns)
    stride, width = buffer.steps[rows.axis], buffer.shape[columns.axis]
    eligible = (
        buffer.vectorises
        and buffer.contiguous_axis == columns.axis
        and min(*buffer.shape, *buffer.steps) > 0
        and max(*buffer.shape, buffer.reach // vector) < CLIPPED_ROWS
        and columns.ends_with_buffer
        and math.gcd(columns.block, *columns.starts, width if box.stores else 0) % vector == 0
        and rows.block >= 8
        and buffer.shape[rows.axis] > 1  # the kernel may know another stride for a single row
    )
    if not (allowed and eligible):
        return [_constant(None), _constant(False)]
    halved = box.stores and rows.block * columns.block * VECTOR_BYTES // vector > LARGEST_STAGED_BYTES
    block = (1, rows.block, columns.block // 2 if halved and columns.block > vector else columns.block)
    shape, strides = (buffer.reach // vector + 1, buffer.shape[rows.axis], width), (vector, stride, 1)
    descriptor = Descriptor(buffer.dtype, shape, strides, block)
    if not rows.ends_with_buffer:
        clipped = (CLIPPED_ROWS + 1, shape[0], CLIPPED_ROWS, width)
        descriptor = Descriptor(buffer.dtype, clipped, (2**34 - stride, *strides), (1, *block))
    kind = f"tensordesc<{TRITON_TYPES[buffer.dtype]}{list(descriptor.block)}>"
    return [Parameter(kind, descriptor, buffer.slot), _constant(transposed)]
