"""Stands in for the part of `cuda.tile` that generated packages use, so that their kernels run on a CPU.

A tile is a NumPy array. Programs run one after another. It checks neither types nor shapes as cuTile does, and does
not imitate the GPU's approximate functions.
"""

import ctypes
import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np
from numpy import abs, broadcast_to, ceil, cos, exp, floor, log, log2, reshape, sin, transpose  # noqa: F401

Tile = Any

bool_, int8, int16, int32, int64 = map(np.dtype, ("?", "i1", "i2", "i4", "i8"))
uint8, uint16, uint32, uint64, float16, float32, float64 = map(np.dtype, ("u1", "u2", "u4", "u8", "f2", "f4", "f8"))
bfloat16, float8_e4m3fn, float8_e5m2 = map(
    np.dtype, (ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2)
)

Constant = object
MemoryOrder = enum.Enum("MemoryOrder", "RELAXED")
PaddingMode = enum.Enum("PaddingMode", "ZERO")
RoundingMode = enum.Enum("RoundingMode", "APPROX FULL")

_program = 0


class RunError(RuntimeError):
    """A failed assertion."""


def _same(x: Any) -> Any:
    return x


def _without_options(apply: Callable[..., Tile]) -> Callable[..., Tile]:
    return lambda *operands, rounding_mode=None, flush_to_zero=False: apply(*operands)


def _passing_nan(passes: np.ufunc, ignores: np.ufunc) -> Callable[..., Tile]:
    return lambda a, b, propagate_nan=False: (passes if propagate_nan else ignores)(a, b)


def _reduction(passes: np.ufunc, ignores: np.ufunc | None = None) -> Callable[..., Tile]:
    def reduce(x: Tile, axis: int | None = None, *, keepdims: bool = False, propagate_nan: bool = False) -> Tile:
        return (passes if propagate_nan else ignores or passes).reduce(x, axis, x.dtype, keepdims=keepdims)

    return reduce


kernel = function = static_iter = static_eval = _same
permute, pow, where = np.transpose, np.power, np.where
exp2, sqrt, tanh, truediv = map(_without_options, (np.exp2, np.sqrt, np.tanh, np.divide))
maximum, minimum = _passing_nan(np.maximum, np.fmax), _passing_nan(np.minimum, np.fmin)
max, min = _reduction(np.maximum, np.fmax), _reduction(np.minimum, np.fmin)
sum, prod = _reduction(np.add), _reduction(np.multiply)
zeros = np.zeros


def grid_dependency_control_wait() -> None:
    """Kernels run in order."""


grid_dependency_control_launch_dependents = grid_dependency_control_wait


def bid(_axis: int) -> Tile:
    return np.int32(_program)


def arange(size: int, *, dtype: Any) -> Tile:
    return np.arange(size, dtype=dtype)


def astype(x: Tile, dtype: Any) -> Tile:
    """The hardware saturates 8-bit floats."""
    if dtype in (float8_e4m3fn, float8_e5m2):
        x = np.clip(x, -float(ml_dtypes.finfo(dtype).max), float(ml_dtypes.finfo(dtype).max))
    return np.asarray(x).astype(dtype)


def bitcast(x: Tile, dtype: Any) -> Tile:
    return np.asarray(x).view(dtype)


def full(shape: Sequence[int], value: Any, dtype: Any) -> Tile:
    return np.full(shape, value, dtype)


def rsqrt(x: Tile) -> Tile:
    return 1 / np.sqrt(x)


def cdiv(a: Tile, b: Tile) -> Tile:
    return -(-a // b)


def extract(x: Tile, index: Sequence[int], shape: Sequence[int]) -> Tile:
    return x[tuple(slice(at * size, (at + 1) * size) for at, size in zip(index, shape, strict=True))]


def mma(left: Tile, right: Tile, total: Tile) -> Tile:
    return left.astype(total.dtype) @ right.astype(total.dtype) + total


def assert_(condition: Tile, message: str) -> None:
    if not np.all(condition):
        raise RunError(message)


def assume_divisible_by(x: Tile, divisor: int) -> Tile:
    assert x % divisor == 0, f"{x} is not a multiple of {divisor}"
    return x


@dataclass(frozen=True)
class Array:
    """It also serves as its own raw memory."""

    address: int
    dtype: Any
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()

    def get_raw_memory(self) -> "Array":
        return self

    def _touched(self, offsets: Tile, mask: Tile, *tiles: Tile) -> tuple[Tile, ...]:
        """The memory, which lanes are live, and those lanes of the offsets and of each tile."""
        live = np.broadcast_to(True if mask is None else mask, np.shape(offsets))
        places, *others = (np.broadcast_to(part, live.shape)[live] for part in (offsets, *tiles))
        assert places.min(initial=0) >= 0, "An offset is negative"
        length = (int(places.max(initial=0)) + 1) * self.dtype.itemsize
        return (
            np.frombuffer((ctypes.c_char * length).from_address(self.address or 1), self.dtype),
            live,
            places,
            *others,
        )

    def load_offset(self, offsets: Tile, *, mask: Tile = None, padding_value: Tile = 0) -> Tile:
        memory, live, places = self._touched(offsets, mask)
        tile = np.full(live.shape, padding_value, self.dtype)
        tile[live] = memory[places]
        return tile[()]

    def store_offset(self, offsets: Tile, x: Tile, *, mask: Tile = None) -> None:
        memory, _, places, values = self._touched(offsets, mask, x)
        memory[places] = values

    def atomic_cas_offset(self, offsets: Tile, expected: Tile, x: Tile, *, mask: Tile, memory_order: object) -> Tile:
        memory, live, *lanes = self._touched(offsets, mask, expected, x)
        found, seen = np.array(expected), []
        for place, old, new in zip(*lanes, strict=True):
            seen.append(memory[place])
            memory[place] = new if old.tobytes() == seen[-1].tobytes() else seen[-1]
        found[live] = seen
        return found

    @staticmethod
    def _atomic(operation: np.ufunc) -> Callable[..., None]:
        def apply(self: "Array", offsets: Tile, x: Tile, *, mask: Tile, memory_order: object) -> None:
            memory, _, places, values = self._touched(offsets, mask, x)
            operation.at(memory, places, values)

        return apply

    atomic_add_offset, atomic_max_offset, atomic_min_offset = map(_atomic, (np.add, np.maximum, np.minimum))

    def slice(self, axis: int, start: int, stop: Tile) -> "Array":
        assert start == 0 and 0 < stop <= self.shape[axis], "A slice is empty, or past its array"
        return replace(self, shape=(*self.shape[:axis], int(stop), *self.shape[axis + 1 :]))

    def tiled_view(self, shape: Sequence[int], *, padding_mode: object, traversal_steps: Sequence[int]) -> "TiledView":
        return TiledView(self, shape, traversal_steps)


@dataclass(frozen=True)
class TiledView:
    array: Array
    shape: Sequence[int]
    steps: Sequence[int]

    def _lanes(self, index: Sequence[Tile]) -> tuple[Tile, Tile]:
        places = np.moveaxis(np.indices(self.shape), 0, -1) + np.multiply(index, self.steps)
        return places @ self.array.strides, ((places >= 0) & (places < self.array.shape)).all(-1)

    def load(self, index: Sequence[Tile]) -> Tile:
        offsets, mask = self._lanes(index)
        return self.array.load_offset(offsets, mask=mask)

    def store(self, index: Sequence[Tile], x: Tile) -> None:
        offsets, mask = self._lanes(index)
        self.array.store_offset(offsets, x, mask=mask)


def emulate(body: Callable[..., None], programs: int, parameters: Sequence[Any], types: dict[str, Any]) -> Any:
    """A function that runs a launch on the values of a call."""

    def argument(parameter: Any, values: list[Any]) -> Any:
        value = parameter.value if parameter.slot is None else values[parameter.slot]
        if parameter.type == "constexpr":
            return value
        if not parameter.type.startswith("*"):
            return types[parameter.type].type(value)
        assert value % parameter.multiple_of == 0, "An array is not aligned as promised"
        layout = (parameter.value.shape, parameter.value.strides) if parameter.value else ((), ())
        return Array(value, types[parameter.type[1:]], *layout)

    def run(values: list[Any], _stream: int) -> None:
        global _program
        with np.errstate(all="ignore"):
            arguments = [argument(parameter, values) for parameter in parameters]
            for program in range(programs):
                _program = program
                body(*arguments)

    return run
