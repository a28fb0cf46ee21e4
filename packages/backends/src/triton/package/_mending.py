"""Runs a kernel in Triton's interpreter, which is mended meanwhile where it differs from a compiled kernel.

It rounds `bf16` and 8-bit floats wrongly, multiplies `bf16` as integers, gives a comparison the type of its operands
and drops assertions. Its reductions and scans, which take one element at a time, are replaced by ones that take whole
slices.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import triton.language as tl
from triton.runtime import interpreter

from . import _host
from ._arguments import RunError
from ._parameters import TYPE_CODES

Array = np.ndarray[Any, Any]
Replacements = Sequence[tuple[object, str, object]]
Handle = interpreter.TensorHandle
builder = interpreter.interpreter_builder

HELD_AS_BITS = {TYPE_CODES[name]: _host.DTYPES[name] for name in ("bf16", "f8e4m3", "f8e5m2")}


def _numbers(handle: Any) -> Array:
    dtype = HELD_AS_BITS.get(handle.dtype.scalar.name)
    return np.asarray(torch.from_numpy(handle.data.copy()).view(dtype).float() if dtype else handle.data)


def handle_of(numbers: Array, dtype: Any) -> Any:
    held, narrow = interpreter._get_np_dtype(dtype), HELD_AS_BITS.get(dtype.name)
    if narrow is None:
        return Handle(numbers.astype(held), dtype)
    wide = torch.from_numpy(numbers.astype(np.float32))
    if narrow.itemsize == 1:  # the hardware saturates
        wide = wide.clamp(torch.finfo(narrow).min, torch.finfo(narrow).max)
    return Handle(wide.to(narrow).view(_host.SIGNED_OF_WIDTH[narrow.itemsize]).numpy().view(held), dtype)


def _tensor(data: Array, dtype: Any) -> Any:
    kind = tl.block_type(dtype, list(data.shape)) if data.ndim else dtype
    return tl.tensor(Handle(np.atleast_1d(data), dtype), kind)


def _convert(source: Any, target: Any, *_rounding: object) -> Any:
    return handle_of(_numbers(source), target.scalar)


def _binary(left: Any, right: Any, function: Callable[..., Any]) -> Any:
    result = type(builder).binary_op(builder, left, right, function)
    return Handle(result.data, tl.int1) if result.data.dtype == np.bool_ else result


def _dot(left: Any, right: Any, total: Any, *_precision: object) -> Any:
    operands = (_numbers(operand).astype(total.data.dtype) for operand in (left, right))
    return Handle(np.matmul(*operands) + total.data, total.dtype.scalar)


def _combine(operation: Any, inputs: Any, earlier: list[Array], later: list[Array]) -> list[Array]:
    dtypes = [tensor.dtype for tensor in inputs]
    result = operation.combine_fn(*map(_tensor, earlier, dtypes), *map(_tensor, later, dtypes))
    return [tensor.handle.data for tensor in (result if isinstance(result, tuple) else [result])]


def _reduce(operation: Any, inputs: Any) -> list[Any]:
    arrays = [np.moveaxis(tensor.handle.data, operation.axis, 0) for tensor in inputs]
    while len(arrays[0]) > 1:
        arrays = _combine(operation, inputs, [a[0::2] for a in arrays], [a[1::2] for a in arrays])
    results = [np.moveaxis(a, 0, operation.axis) if operation.keep_dims else a[0, ...] for a in arrays]
    return [_tensor(result, tensor.dtype) for result, tensor in zip(results, inputs, strict=True)]


def _scan(operation: Any, inputs: Any) -> list[Any]:
    arrays = [np.moveaxis(tensor.handle.data, operation.axis, 0) for tensor in inputs]
    for level in range(len(arrays[0]).bit_length() - 1):
        gap = 1 << level
        merged = _combine(operation, inputs, [np.roll(a, gap, 0) for a in arrays], arrays)
        arrays = [np.concatenate([a[:gap], rest[gap:]]) for a, rest in zip(arrays, merged, strict=True)]
    return [_tensor(np.moveaxis(a, 0, operation.axis), t.dtype) for a, t in zip(arrays, inputs, strict=True)]


def _range(*bounds: Any, **_options: object) -> Iterator[Any]:
    """Counts in tensors of the widest bound's type, as a compiled loop does."""
    arrays = [interpreter.interpreter_semantic.to_tensor(bound).handle.data for bound in bounds]
    dtype = tl.int64 if any(array.itemsize == 8 for array in arrays) else tl.int32
    for position in range(*(array.item() for array in arrays)):
        yield tl.tensor(handle_of(np.array([position]), dtype), dtype)


def _assert(condition: Any, message: str) -> None:
    if not condition.handle.data.all():
        raise RunError(message)


@contextmanager
def _mended(more: Replacements) -> Iterator[None]:
    # The interpreter would patch the language again for each function that a kernel calls.
    language = interpreter._patch_lang(SimpleNamespace(__globals__={"tl": tl, "core": tl.core}))
    replacements: Replacements = [
        (interpreter.InterpretedFunction, "__call__", lambda self, *args, **kwargs: self.rewrite()(*args, **kwargs)),
        (interpreter.ReduceOps, "generic_reduce", _reduce),
        (interpreter.ScanOps, "generic_scan", _scan),
        (builder, "cast_impl", _convert),
        (builder, "create_fp_to_fp", _convert),
        (builder, "binary_op", _binary),
        (builder, "create_dot", _dot),
        (builder, "create_broadcast", lambda x, shape: Handle(np.broadcast_to(x.data, shape).copy(), x.dtype.scalar)),
        (tl, "range", _range),
        (tl, "device_assert", _assert),
        *more,
    ]
    with ExitStack() as stack:
        stack.callback(language.restore)
        stack.enter_context(np.errstate(all="ignore"))
        for owner, name, replacement in replacements:
            stack.enter_context(patch.object(owner, name, replacement))
        yield


def scalar(value: Any, code: str) -> Any:
    """A number or an address as a kernel takes it. `code` is its type in a signature."""
    dtype = tl.str_to_ty(code, None)
    return tl.tensor(Handle(np.array([value], interpreter._get_np_dtype(dtype)), dtype), dtype)


def interpret(kernel: Any, programs: int, arguments: Callable[[], list[Any]], more: Replacements) -> None:
    """Runs a grid, with `more` replaced as well."""
    with _mended(more):
        given = arguments()
        builder.set_grid_dim(programs, 1, 1)
        for program in range(programs):
            builder.set_grid_idx(program, 0, 0)
            kernel(*given)
