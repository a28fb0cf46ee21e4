"""Lists of tensors. A plan sees one tensor, whose first subscript goes through a table of offsets."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from . import _arguments as checks
from ._arguments import ArgumentError, TensorRule, require
from ._machine import Launch
from ._plan import VECTOR_BYTES, Buffer
from ._runtime import Call, Operator, Shape, _current_stream, _dense_strides

TABLES_KEPT = 64

# torch.compile checks its arguments with this, in a third of the time that Python takes.
_Guards = getattr(torch._C._dynamo.guards, "TensorGuards", None)


def _matcher(items: Sequence[torch.Tensor]) -> Callable[..., bool]:
    """A test of whether as many tensors have the same shapes, strides and types as these."""
    if _Guards:
        return _Guards(*items, dynamic_dims_sizes=None, dynamic_dims_strides=None).check
    known = [(item.shape, item.stride(), item.dtype) for item in items]
    return lambda *others: known == [(item.shape, item.stride(), item.dtype) for item in others]


@dataclass(frozen=True, eq=False)
class Table:
    """Where the items of a list lie. It holds none of them, so it keeps none alive."""

    rows: torch.Tensor
    """On the device: each item's offset in units, and its start along the first axis."""
    lowest: int
    """The item that offsets count from."""
    shape: Shape
    leading: str
    """The axes of each item that a star stands for, as text, which is quick to compare."""
    unit: int
    span: int
    """More elements than any offset passes."""
    stretches: np.ndarray[Any, Any]
    """The first byte of each item, and the one past its last."""
    describes: Callable[..., bool]
    """Whether it still holds for tensors at the same addresses."""


def _check_items(rule: TensorRule, items: Sequence[Any]) -> None:
    kept, first = len(rule.sizes) - 1, items[0]
    for at, item in enumerate(items):
        if not isinstance(item, torch.Tensor) or item.layout != torch.strided or item.is_nested:
            fault = "must be a dense PyTorch tensor"
        elif item.dim() < kept or (item.dim() > kept and not rule.starred):
            fault = "has the wrong number of axes"
        elif (item.dtype, item.device) != (first.dtype, first.device):
            fault = "must have the type and the device of the first item"
        elif item.shape[item.dim() - kept :] != first.shape[first.dim() - kept :]:
            fault = "must have the last axes of the first item"
        elif not item.is_contiguous():
            fault = "must be contiguous, since a list is used where it lies"
        else:
            continue
        raise ArgumentError(
            f"{rule.name}[{at}] {fault}. The list is declared as [{'*' * rule.starred}{', '.join(rule.sizes)}]."
        )


def _tabulate(rule: TensorRule, items: Sequence[torch.Tensor]) -> Table:
    _check_items(rule, items)
    first, kept = items[0], len(rule.sizes) - 1
    leading = [tuple(item.shape[: item.dim() - kept]) for item in items]
    starts = [0, *itertools.accumulate(map(math.prod, leading))]
    filled = {at: item.data_ptr() for at, item in enumerate(items) if item.numel() and not item.is_meta}
    lowest = min(filled, key=filled.__getitem__, default=0)
    base = filled.get(lowest, 0)
    step = first.itemsize if any(address % VECTOR_BYTES for address in filled.values()) else VECTOR_BYTES
    offsets = [(filled.get(at, base) - base) // step for at in range(len(starts))]
    rows = torch.tensor(list(zip(offsets, starts, strict=True)), dtype=torch.int64, device="cpu")
    rows = (rows.pin_memory() if first.is_cuda else rows).to(first.device, non_blocking=True)
    stretches = np.array([(at, at + items[item].nbytes) for item, at in filled.items()], np.int64).reshape(-1, 2)
    # A power of two, so that most new addresses need no new plan.
    span = 1 << (max(offsets) * step // first.itemsize).bit_length()
    shape = (starts[-1], *first.shape[first.dim() - kept :])
    return Table(rows, lowest, shape, str(leading), step // first.itemsize, span, stretches, _matcher(items))


def _stretch(tensor: torch.Tensor) -> list[tuple[int, int]]:
    return (
        [(tensor.data_ptr(), tensor.data_ptr() + checks.byte_span(tensor))]
        if tensor.numel() and not tensor.is_meta
        else []
    )


@functools.lru_cache(TABLES_KEPT)
def _check_apart(owners: tuple[tuple[TensorRule, Table | tuple[tuple[int, int], ...]], ...]) -> None:
    stretches = [
        (first, end, at)
        for at, (_, own) in enumerate(owners)
        for first, end in (own.stretches.tolist() if isinstance(own, Table) else own)
    ]
    last = written = (0, 0)
    for first, end, at in sorted(stretches):
        rule = owners[at][0]
        rival_end, rival = last if rule.inout else written
        if first < rival_end:
            names = (rule.name, owners[rival][0].name)[:: 1 if rule.inout else -1]
            raise ArgumentError(
                f"Memory of {names[0]} that is written overlaps memory of {names[1]}. Pass a copy of one."
            )
        last, written = max(last, (end, at)), (end, at) if rule.inout else written


class ListOperator(Operator):
    """Runs a plain operator on the tables, and on a stand-in with the shape and the lowest address of each list."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._lists = [at for at, rule in enumerate(self.tensors) if rule.listed]
        self._tables: dict[object, Table] = {}
        self._in_graphs: set[Table] = set()
        self._plain: dict[object, Operator] = {}

    def _table(self, at: int, items: Sequence[Any]) -> Table:
        rule = self.tensors[at]
        require(items, f"The list {rule.name} must hold at least one tensor.")
        try:
            stream = _current_stream(items[0].get_device()) if items[0].is_cuda else items[0].device
            key = (at, stream, tuple(map(torch.Tensor.data_ptr, items)))
        except (AttributeError, TypeError, RuntimeError):
            _check_items(rule, items)
            raise
        table = self._tables.get(key)
        capturing = items[0].is_cuda and torch.cuda.is_current_stream_capturing()
        if table is None or not table.describes(*items):
            if len(self._tables) >= TABLES_KEPT:
                self._tables.pop(next(iter(self._tables)), None)
            table = _tabulate(rule, items)
            if not capturing:  # there the copy to the device runs only when the graph does
                self._tables[key] = table
        if capturing:
            self._in_graphs.add(table)
        return table

    def _with_tables(self, plan: Callable[..., None], tables: Sequence[tuple[int, int]]) -> Callable[..., None]:
        count = len(self.tensors)

        def run(call: Call, *arguments: Any) -> None:
            buffers: list[Buffer] = list(arguments[:count])
            for at, rows, (unit, span) in zip(self._lists, arguments[count:], tables, strict=False):
                strides = (unit, *_dense_strides(buffers[at].shape)[1:])
                buffers[at] = replace(
                    buffers[at], strides=strides, table=rows, span=span, aligned=buffers[at].aligned and unit > 1
                )
            plan(call, *buffers, *arguments[count + len(tables) :])

        return run

    def _prepare(self, tensors: Sequence[Any]) -> tuple[Operator, list[Any]]:
        arguments, tables, stars = list(tensors), {}, dict[str, int]()
        for at in self._lists:
            rule, given = self.tensors[at], tensors[at]
            items = given
            if not isinstance(given, list | tuple):
                checks.given_tensors([rule], [given])
                items = [given] if rule.starred else given.unbind() or [given.new_empty(given.shape[1:])]
            table = tables[at] = self._table(at, items)
            shape = table.shape if items is given else given.shape
            arguments[at] = items[table.lowest].detach().as_strided(shape, (0,) * len(shape))
            first = stars.setdefault(rule.sizes[0], at) if rule.starred else at
            if tables[first].leading != table.leading:
                raise ArgumentError(
                    f"{rule.name} must have as many items as {self.tensors[first].name}, of the same leading axes."
                )
        if any(rule.inout for rule in self.tensors):
            others = (
                (at, tensor) for at, tensor in enumerate(tensors) if at in tables or isinstance(tensor, torch.Tensor)
            )
            _check_apart(tuple((self.tensors[at], tables.get(at) or tuple(_stretch(tensor))) for at, tensor in others))
        spacing = tuple((table.unit, table.span) for table in tables.values())
        if spacing not in self._plain:
            rules = [replace(rule, inout=rule.inout and not rule.listed) for rule in self.tensors]
            rules += [TensorRule(f"{self.tensors[at].name}_table", "i64", ("items", "2")) for at in self._lists]
            plans = {types: self._with_tables(plan, spacing) for types, plan in self.plans.items()}
            self._plain[spacing] = Operator(self.name, rules, self.params, self.type_variables, plans)
        return self._plain[spacing], [*arguments, *(table.rows for table in tables.values())]

    def run(self, tensors: Sequence[Any], params: Sequence[Any]) -> Any:
        strided = [
            at for at in self._lists if isinstance(tensors[at], torch.Tensor) and not tensors[at].is_contiguous()
        ]
        if not strided:
            operator, arguments = self._prepare(tensors)
            return operator.run(arguments, params)
        given = [at for at, tensor in enumerate(tensors) if isinstance(tensor, torch.Tensor)]
        for at, other in itertools.product(given, given):
            if self.tensors[at].inout and at == other:
                checks.check_self_overlap(self.tensors[at], tensors[at])
            elif self.tensors[at].inout and tensors[at].numel() and tensors[other].numel():
                self._check_apart(at, other, tensors)
        copies = [tensor.detach().contiguous() if at in strided else tensor for at, tensor in enumerate(tensors)]
        result = self.run(copies, params)
        for at in strided:
            if self.tensors[at].inout:
                tensors[at].detach().copy_(copies[at])
        return result

    def launches(self, arguments: dict[str, Any]) -> list[Launch]:
        operator, tensors = self._prepare([arguments.get(rule.name) for rule in self.tensors])
        return operator.launches(
            {**arguments, **{rule.name: each for rule, each in zip(operator.tensors, tensors, strict=True)}}
        )
