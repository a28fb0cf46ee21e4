"""Runs launches on the CPU, in Triton's interpreter, with NumPy for `libdevice` and for inline assembly."""

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from . import _codes, _host, _maths
from ._launch import Descriptor, Launch
from ._mending import Replacements, handle_of, interpret, scalar
from ._parameters import Parameter
from ._plan import Starter


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(first: Any, *others: Any) -> Any:
        result = function(*(operand.handle.data for operand in (first, *others)))
        return tl.tensor(handle_of(np.asarray(result), first.dtype), first.type)

    return apply


LIBDEVICE = SimpleNamespace(
    pow=_elementwise(np.power),
    **{
        name: _elementwise(getattr(_host, name))
        for name in ("exp", "expm1", "log1p", "tanh", "erfc", "lgamma", "rint", "fmod")
    },
)
INSTRUCTIONS = {"ex2": _elementwise(np.exp2), "tanh": _elementwise(np.tanh), "rcp": _elementwise(np.reciprocal)}
REPLACEMENTS: Replacements = [
    (_codes, "_halves", _codes.plain_halves),
    (_maths, "_moved", lambda x: x),
    (_maths, "libdevice", LIBDEVICE),
    (_maths, "_instruction", lambda x, text: INSTRUCTIONS[text.split(".")[0]](x)),
]


def _argument(parameter: Parameter, values: list[Any]) -> Any:
    value = parameter.value if parameter.slot is None else values[parameter.slot]
    if parameter.type == "constexpr":
        return value
    if isinstance(parameter.value, Descriptor):
        return interpreter._implicit_cvt(parameter.value.at(value))
    return scalar(value, parameter.type)


def bind_launch(launch: Launch) -> Starter:
    parameters = replace(launch, chained=False).parameters()

    def run(values: list[Any], _stream: int) -> None:
        interpret(launch.kernel, launch.programs, lambda: [_argument(p, values) for p in parameters], REPLACEMENTS)

    return run
