"""What a plan records. Nothing here touches a device."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ._host import DTYPES

VECTOR_BYTES = 16
INT32_LIMIT = 2**31

Starter = Callable[[list[Any], int], None]
"""Starts a kernel, given the values of a call and a stream."""


@dataclass(frozen=True)
class Buffer:
    """A tensor as kernels see it. `slot` is the place of its address among the values of a call."""

    slot: int
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    aligned: bool = True
    given: bool = True
    table: Any = None
    """For a list, the buffer of its items' offsets."""
    span: int = 0
    """For a list, more elements than any of those offsets passes."""

    def view(self, shape: tuple[int, ...], strides: tuple[int, ...]) -> "Buffer":
        return replace(self, shape=shape, strides=strides)

    def steady(self, batch_last: bool = False) -> "Buffer":
        """Aligned only if it would be in a batch of any size, since alignment decides which thread adds what."""
        uneven = batch_last or (len(self.shape) > 1 and self.shape[-1] % self.vector != 0)
        return replace(self, aligned=False) if uneven else self

    @property
    def vector(self) -> int:
        """The elements in 16 bytes."""
        return VECTOR_BYTES // DTYPES[self.dtype].itemsize

    @property
    def steps(self) -> tuple[int, ...]:
        """The strides, with that of each axis of length 1 chosen to suit vector loads, since it is never used."""
        last = len(self.shape) - 1
        layout = enumerate(zip(self.shape, self.strides, strict=True))
        return tuple(stride if size > 1 else 1 if axis == last else self.vector for axis, (size, stride) in layout)

    @property
    def reach(self) -> int:
        """More than the offset of any element, or of any position just past an axis's end."""
        return self.span + sum(size * abs(step) for size, step in zip(self.shape, self.steps, strict=True))

    @property
    def contiguous_axis(self) -> int | None:
        return max((axis for axis, step in enumerate(self.steps) if step == 1), default=None)

    @property
    def vectorises(self) -> bool:
        """Whether every run along the contiguous axis starts on a multiple of 16 bytes."""
        others = (step for axis, step in enumerate(self.steps) if axis != self.contiguous_axis)
        return self.aligned and all(step % self.vector == 0 for step in others)


@dataclass(frozen=True)
class Passed:
    """A param that no plan reads. Each call puts its value at `slot`."""

    slot: int


@dataclass(frozen=True)
class Pointer:
    """A buffer's address and strides. The kernel has the lengths of the last `fixed_axes` as constants."""

    buffer: Buffer
    fixed_axes: int = 0


@dataclass(frozen=True)
class Side:
    """A side of a box, `block` long, along `axis` of its buffer."""

    axis: int
    block: int
    starts: tuple[int, ...]
    """What divides all these divides its first position."""
    ends: tuple[int, ...] | None
    """If `block` divides all these, it is cut short only by the end of the buffer."""

    @property
    def ends_with_buffer(self) -> bool:
        return self.ends is not None and all(end % self.block == 0 for end in self.ends)


@dataclass(frozen=True)
class Box:
    """A rectangle that the copy engine moves if the buffer allows it."""

    buffer: Buffer
    rows: Side
    columns: Side
    stores: bool = False

    def oriented(self) -> tuple[bool, Side, Side]:
        """Whether it is loaded transposed, and its rows and columns as they lie in memory."""
        transposed = self.buffer.contiguous_axis == self.rows.axis and not self.stores
        return (True, self.columns, self.rows) if transposed else (False, self.rows, self.columns)

    @property
    def copyable(self) -> bool:
        buffer, (_, rows, columns) = self.buffer, self.oriented()
        width = buffer.shape[columns.axis]
        return (
            buffer.vectorises
            and buffer.contiguous_axis == columns.axis
            and min(*buffer.shape, *buffer.steps) > 0
            and columns.ends_with_buffer
            and math.gcd(columns.block, *columns.starts, width if self.stores else 0) % buffer.vector == 0
            and rows.block >= 8
            and buffer.shape[rows.axis] > 1  # the kernel may know another stride for a single row
        )


@dataclass(frozen=True)
class Patch:
    """A box with a side along each axis of the buffer, which may reach past its ends."""

    buffer: Buffer
    blocks: tuple[int, ...]
    stores: bool = False

    @property
    def copyable(self) -> bool:
        buffer = self.buffer
        runs = buffer.contiguous_axis == len(buffer.shape) - 1 and buffer.shape[-1] % buffer.vector == 0
        return runs and buffer.vectorises and len(buffer.shape) <= 5 and min(*buffer.shape, *buffer.steps) > 0


@dataclass(frozen=True)
class Scalar:
    """A number that is given at launch. The kernel knows only whether it is a multiple of `grain`."""

    value: Any
    type: str
    grain: int = 1


@dataclass(frozen=True)
class Constant:
    value: Any


Argument = Pointer | Box | Patch | Scalar | Constant


@dataclass(frozen=True)
class PlannedLaunch:
    kernel: Any
    arguments: tuple[Argument, ...]
    programs: int
    warps: int
    stages: int
    narrow: bool
    checks: tuple[str, ...]
    """The messages with which the kernel may fail."""

    @property
    def buffers(self) -> list[Buffer]:
        return [argument.buffer for argument in self.arguments if isinstance(argument, Pointer)]

    @property
    def small(self) -> bool:
        """Whether indices and offsets fit 32 bits."""
        return self.narrow and all(buffer.reach < INT32_LIMIT for buffer in self.buffers)
