"""Runs a kernel in stock Triton's interpreter, typing its arguments as Weft does and refusing what Weft lacks."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
import triton.language as tl

from ._arguments import DTYPE_NAMES
from ._mending import builder, interpret, scalar
from ._parameters import TYPE_CODES

LACKING = [
    *("create_assert", "create_barrier", "create_cat", "create_ceil", "create_clampf", "create_cos", "create_erf"),
    *("create_extern_elementwise", "create_floor", "create_fma", "create_histogram", "create_inline_asm"),
    *("create_int_to_ptr", "create_log2", "create_make_tensor_descriptor", "create_print", "create_ptr_to_int"),
    *("create_sin", "create_umulhi", "get_fp8e4nv_ty", "get_fp8e5_ty"),
]
"""The methods of Triton's builder that the builder of Weft 1.0 does not have."""


def _refusal(name: str) -> Callable[..., None]:
    def refuse(*_arguments: object) -> None:
        raise NotImplementedError(f"Weft has no {name}.")

    return refuse


REFUSALS = [(builder, name, _refusal(name)) for name in LACKING if hasattr(builder, name)]


def _typed(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return scalar(value.data_ptr(), f"*{TYPE_CODES[DTYPE_NAMES[value.dtype]]}")
    return scalar(value, {bool: "u1", int: "i64", float: "fp32"}[type(value)])


def on_grid(kernel: Any, programs: int) -> Callable[..., None]:
    constants = [each.annotation is tl.constexpr for each in inspect.signature(kernel.fn).parameters.values()]

    def start(*arguments: Any, num_cpu_threads: int) -> None:
        pairs = list(zip(arguments, constants, strict=True))
        interpret(kernel, programs, lambda: [value if fixed else _typed(value) for value, fixed in pairs], REFUSALS)

    return start
