"""A launch's parameters, with descriptors for its boxes. Nothing here touches a device."""

from dataclasses import dataclass

import torch
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from ._host import DTYPES
from ._parameters import TYPE_CODES, Parameter, constant, specialise
from ._plan import VECTOR_BYTES, Box, Patch, PlannedLaunch

CLIPPED_ROWS = 2**30
"""The length that a clipping descriptor gives to its rows: see `_boxes._box_corner`."""
LARGEST_STAGED_BYTES = 32768
"""A larger box is stored in halves, which leaves shared memory for one more stage of loads."""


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
class Launch(PlannedLaunch):
    copies: frozenset[str] = frozenset({"loads", "stores"})
    """Which boxes may go through the copy engine."""
    chained: bool = True
    """Whether the kernel lets the next one start early, and waits for the one before."""

    def parameters(self) -> list[Parameter]:
        parameters = specialise(self, self._box_parameters, self._patch_parameter)
        return [*parameters, constant(tl.int32 if self.small else tl.int64), constant(self.chained)]

    def _box_parameters(self, box: Box) -> list[Parameter]:
        return _box_parameters(box, self._allows(box))

    def _allows(self, box: Box | Patch) -> bool:
        return self.narrow and ("stores" if box.stores else "loads") in self.copies

    def _patch_parameter(self, patch: Patch) -> Parameter:
        buffer = patch.buffer
        if not (self._allows(patch) and patch.copyable and max(buffer.shape) < CLIPPED_ROWS):
            return constant(None)
        return _described(Descriptor(buffer.dtype, buffer.shape, buffer.steps, patch.blocks), buffer.slot)


def _described(descriptor: Descriptor, slot: int) -> Parameter:
    return Parameter(f"tensordesc<{TYPE_CODES[descriptor.dtype]}{list(descriptor.block)}>", descriptor, slot)


def _box_parameters(box: Box, allowed: bool) -> list[Parameter]:
    """The descriptor's first axis steps by 16 bytes, so that it can stand for all the buffer's other axes."""
    buffer, vector = box.buffer, box.buffer.vector
    transposed, rows, columns = box.oriented()
    stride, width = buffer.steps[rows.axis], buffer.shape[columns.axis]
    eligible = box.copyable and max(*buffer.shape, buffer.reach // vector) < CLIPPED_ROWS
    if not (allowed and eligible):
        return [constant(None), constant(False)]
    halved = box.stores and rows.block * columns.block * VECTOR_BYTES // vector > LARGEST_STAGED_BYTES
    block = (1, rows.block, columns.block // 2 if halved and columns.block > vector else columns.block)
    shape, strides = (buffer.reach // vector + 1, buffer.shape[rows.axis], width), (vector, stride, 1)
    descriptor = Descriptor(buffer.dtype, shape, strides, block)
    if not rows.ends_with_buffer:
        clipped = (CLIPPED_ROWS + 1, shape[0], CLIPPED_ROWS, width)
        descriptor = Descriptor(buffer.dtype, clipped, (2**34 - stride, *strides), (1, *block))
    return [_described(descriptor, buffer.slot), constant(transposed)]
