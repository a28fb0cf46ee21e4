"""A launch's parameters, with arrays for its boxes. Nothing here touches a device."""

import math
from dataclasses import dataclass, replace
from typing import Any

import cuda.tile as ct

from ._parameters import TYPE_CODES, Parameter, constant, specialise
from ._plan import INT32_LIMIT, VECTOR_BYTES, Box, Constant, PlannedLaunch

TYPES: dict[str, Any] = {
    "u1": ct.bool_,
    **{f"i{bits}": getattr(ct, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": getattr(ct, f"uint{bits}") for bits in (8, 16, 32)},
    **{f"fp{bits}": getattr(ct, f"float{bits}") for bits in (16, 32, 64)},
    **{"bf16": ct.bfloat16, "fp8e4nv": ct.float8_e4m3fn, "fp8e5": ct.float8_e5m2},
}
HOPPER = 90


@dataclass(frozen=True)
class Layout:
    """A box's array: planes, rows and contiguous columns. The planes stand for all the buffer's other axes."""

    shape: tuple[int, int, int]
    strides: tuple[int, int, int]
    vector: int


@dataclass(frozen=True)
class Launch(PlannedLaunch):
    copies: bool = True
    """Whether boxes may go through tiled views."""

    def parameters(self, capability: int) -> list[Parameter]:
        """An array has a type that starts with `*`. If its value is not a `Layout`, it is an address and no more."""
        given = specialise(self, self._box_parameters)
        variables = tuple(argument for argument in self.arguments if not isinstance(argument, Constant))
        numbers = specialise(replace(self, arguments=variables), lambda _: [])
        multiples = tuple(parameter.multiple_of for parameter in numbers if not parameter.type.startswith("*"))
        closing = (multiples, ct.int32 if self.small else ct.int64, capability >= HOPPER)
        return [*given, *map(constant, closing)]

    def _box_parameters(self, box: Box) -> list[Parameter]:
        buffer, vector = box.buffer, box.buffer.vector
        transposed, rows, columns = box.oriented()
        if not (self.copies and self.narrow and box.copyable and buffer.reach // vector < INT32_LIMIT):
            return [constant(None), constant(None)]
        shape = (buffer.reach // vector + 1, buffer.shape[rows.axis], buffer.shape[columns.axis])
        layout = Layout(shape, (vector, buffer.steps[rows.axis], 1), vector)
        steps = (math.gcd(side.block, *side.starts) for side in (rows, columns))
        array = Parameter(f"*{TYPE_CODES[buffer.dtype]}", layout, buffer.slot, VECTOR_BYTES)
        return [array, constant((transposed, vector, *steps, not rows.ends_with_buffer))]
