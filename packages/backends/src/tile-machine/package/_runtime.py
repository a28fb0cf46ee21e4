"""Runs an operator. The first call with a layout runs the plan and compiles; later calls only allocate and launch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from . import _arguments as checks
from . import _host, _machine
from ._arguments import ArgumentError, ParamRule, TensorRule, require
from ._machine import ON_CPU, Launch
from ._plan import (
    INT32_LIMIT,
    VECTOR_BYTES,
    Argument,
    Box,
    Buffer,
    Constant,
    Passed,
    Patch,
    Pointer,
    Scalar,
    Side,
    Starter,
)

__all__ = ["Box", "Buffer", "Call", "Constant", "Operator", "Param", "ParamRule", "Pointer", "Scalar", "Side"]
__all__ += ["Patch", "TensorRule", "require"]

Param = Any
Shape = tuple[int, ...]

LAYOUTS_KEPT = 512
SCRATCH_ALIGNMENT = 256

# PyTorch's own compiled code calls these three, which take a fraction of the time of their public forms.
_current_device = getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device)
_current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", lambda at: torch.cuda.current_stream(at).cuda_stream)
_empty_on_gpu = getattr(torch._C._dynamo.guards, "_empty_strided_cuda", None)


def _empty(shape: Shape, strides: Shape, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty_strided(shape, strides, dtype=dtype, device="cpu" if ON_CPU else "cuda")


def _dense_strides(shape: Shape) -> Shape:
    return tuple(math.prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass
class Call:
    """What a plan does for one layout of the arguments.

    The values of a call are the arguments' addresses, the params, the outputs' addresses and those of the scratch.
    """

    stars: dict[str, Shape]
    slots: int
    device: torch.device
    outputs: list[tuple[Shape, Shape, torch.dtype]] = field(default_factory=list)
    scratch_offsets: list[int] = field(default_factory=list)
    scratch_bytes: int = 0
    launches: list[Launch] = field(default_factory=list)

    @property
    def workers(self) -> int:
        """How many programs are sure to run at once. Tensors with no device stand for a GPU of any size."""
        if self.device.type == "cuda":
            return int(torch.cuda.get_device_properties(self.device).multi_processor_count)
        return 1 if self.device.type == "cpu" else INT32_LIMIT

    def _buffer(self, dtype: str, shape: Shape) -> Buffer:
        self.slots += 1
        return Buffer(self.slots - 1, dtype, shape, _dense_strides(shape))

    def output(self, dtype: str, shape: Shape, star: str | None = None) -> Buffer:
        whole = shape if star is None else self.stars.get(star, shape[:1]) + shape[1:]
        self.outputs.append((whole, _dense_strides(whole), _host.DTYPES[dtype]))
        return self._buffer(dtype, shape)

    def scratch(self, dtype: str, shape: Shape) -> Buffer:
        self.scratch_offsets.append(self.scratch_bytes)
        size = math.prod(shape) * _host.DTYPES[dtype].itemsize
        self.scratch_bytes += size + -size % SCRATCH_ALIGNMENT
        return self._buffer(dtype, shape)

    def launch(
        self,
        kernel: Any,
        *arguments: Argument,
        programs: int,
        warps: int,
        stages: int,
        narrow: bool,
        checks: tuple[str, ...] = (),
    ) -> None:
        require(programs < INT32_LIMIT, f"These sizes need {programs} programs, more than a GPU can launch.")
        if programs > 0:
            self.launches.append(Launch(kernel, arguments, programs, warps, stages, bool(narrow), checks))


@dataclass(slots=True)
class _Bound:
    """A call that is ready to run on any tensors of its layout."""

    device: int
    call: Call | None
    """None if the starred axes of some arguments do not merge, so that those must be copied first."""
    starters: list[Starter]
    neighbours: list[tuple[int, int, int, int]]
    """Each inout with each other argument, and the bytes that the two span."""


class Operator:
    def __init__(
        self,
        name: str,
        tensors: Sequence[TensorRule],
        params: Sequence[ParamRule],
        type_variables: tuple[str, ...],
        plans: dict[tuple[str, ...], Callable[..., None]],
    ) -> None:
        self.name, self.tensors, self.params = name, tensors, params
        self.type_variables, self.plans = type_variables, plans
        self._allocate = _empty if ON_CPU else _empty_on_gpu or _empty
        self._converters: dict[object, list[Callable[[Any], Any]]] = {}
        self._bound: dict[object, _Bound] = {}
        self._typed_by = [
            at for at, rule in enumerate(tensors) if any(p.type == rule.type not in _host.DTYPES for p in params)
        ]

    def run(self, tensors: Sequence[Any], params: Sequence[Any]) -> Any:
        key: list[object] = []
        values: list[Any] = []
        try:
            for tensor in tensors:
                if tensor is None:
                    values.append(0)
                    key.append(None)
                else:
                    address = tensor.data_ptr()
                    values.append(address)
                    key += (tensor.shape, tensor.stride(), tensor.dtype, tensor.device, address % VECTOR_BYTES == 0)
        except (AttributeError, RuntimeError):
            if ON_CPU and any(isinstance(tensor, np.ndarray) for tensor in tensors):
                return self._run_on_arrays(tensors, params)
            checks.given_tensors(self.tensors, tensors)
            raise
        if params:
            converters = self._converters.get(()) or self.converters(tensors)
            for at, value in enumerate(params):
                if value is None:
                    key.append(None)
                else:
                    value = converters[at](value)
                    key.append(True if self.params[at].passed else value or str(value))  # text tells 0.0 from -0.0
                values.append(value)
        bound = self._bound.get(layout := tuple(key))
        if bound is None:
            bound = self._bind(tensors, values[len(tensors) :])
            if len(self._bound) >= LAYOUTS_KEPT:
                self._bound.pop(list(self._bound)[0], None)
            self._bound[layout] = bound

        device, call = bound.device, bound.call
        if device >= 0 and device != _current_device():
            with torch.cuda.device(device):
                return self.run(tensors, params)
        for inout, other, inout_span, other_span in bound.neighbours:
            if -other_span < values[other] - values[inout] < inout_span:
                self._check_apart(inout, other, tensors)
        if call is None:
            return self._run_on_copies(tensors, params)
        outputs = []
        for output_layout in call.outputs:
            outputs.append(output := self._allocate(*output_layout))
            values.append(output.data_ptr())
        if call.scratch_offsets:
            scratch = self._allocate((call.scratch_bytes,), (1,), torch.uint8)
            start = scratch.data_ptr()
            values += [start + offset for offset in call.scratch_offsets]
        stream = _current_stream(device) if device >= 0 else 0
        for starter in bound.starters:
            starter(values, stream)
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def converters(self, tensors: Sequence[Any]) -> list[Callable[[Any], Any]]:
        """For each param, the function that checks and converts it. Its type may follow that of a tensor."""
        dtypes = tuple(getattr(tensors[at], "dtype", None) for at in self._typed_by) if self._typed_by else ()
        converters = self._converters.get(dtypes)
        if converters is None:
            types = self._types(checks.given_tensors(self.tensors, tensors))
            converters = [checks.param_converter(rule.name, types.get(rule.type, rule.type)) for rule in self.params]
            self._converters[dtypes] = converters
        return converters

    def _types(self, given: checks.Given) -> dict[str, str]:
        return checks.bind_types(given, self.type_variables, list(self.plans))

    def plan(self, tensors: Sequence[Any], params: Sequence[Any]) -> Call | None:
        """Checks the arguments and runs the plan, given converted params. It reads no data, and needs no device."""
        given = checks.given_tensors(self.tensors, tensors)
        types = self._types(given)
        device = next((tensor.device for _, tensor in given), torch.device("cpu"))
        call = Call(checks.bind_stars(given), len(tensors) + len(params), device)
        arguments: list[Any] = []
        for slot, (rule, tensor) in enumerate(zip(self.tensors, tensors, strict=True)):
            dtype, nothing = types.get(rule.type, rule.type), (0,) * len(rule.sizes)
            if tensor is None:
                arguments.append(Buffer(slot, dtype, nothing, nothing, given=False))
            elif layout := checks.merged_layout(rule, tensor):
                arguments.append(Buffer(slot, dtype, *layout, aligned=tensor.data_ptr() % VECTOR_BYTES == 0))
            else:
                return None
        with np.errstate(all="ignore"):
            for param, value in zip(self.params, params, strict=True):
                require(value is not None or param.optional, f"{self.name} needs the param {param.name}.")
                if value is not None and param.passed:
                    value = Passed(len(arguments))
                elif isinstance(value, float):
                    value = np.float64(value) if types.get(param.type, param.type) == "f64" else np.float32(value)
                arguments.append(value)
            self.plans[tuple(types.values())](call, *arguments)
        return call

    def launches(self, arguments: dict[str, Any]) -> list[Launch]:
        """What a call with these tensors and params would launch. It reads no data, and needs no device."""
        unknown = arguments.keys() - {rule.name for rule in self.tensors} - {rule.name for rule in self.params}
        require(not unknown, f"{self.name} has no argument {', '.join(sorted(unknown))}.")
        tensors = [arguments.get(rule.name) for rule in self.tensors]
        values = zip((arguments.get(rule.name) for rule in self.params), self.converters(tensors), strict=True)
        params = [None if value is None else to(value) for value, to in values]
        call = self.plan(tensors, params) or self.plan(self._merged(tensors), params)
        return call.launches if call else []

    def _bind(self, tensors: Sequence[Any], params: Sequence[Any]) -> _Bound:
        call = self.plan(tensors, params)
        spans = {at: checks.byte_span(tensor) for at, tensor in enumerate(tensors) if tensor is not None}
        inouts = [at for at in spans if self.tensors[at].inout]
        for at in inouts:
            checks.check_self_overlap(self.tensors[at], tensors[at])
        neighbours = [
            (inout, other, spans[inout], spans[other])
            for inout in inouts
            for other in spans
            if spans[inout] and spans[other] and (other > inout or other not in inouts)
        ]
        device = self._device_of(tensors)
        launches = call.launches if call else []
        return _Bound(device, call, _machine.bind(launches, device), neighbours)

    def _device_of(self, tensors: Sequence[Any]) -> int:
        """The GPU's index, or -1 on the CPU."""
        for rule, tensor in checks.given_tensors(self.tensors, tensors):
            if tensor.device.type != ("cpu" if ON_CPU else "cuda"):
                raise ArgumentError(f"{rule.name} must be on {_machine.PLACE}, but it is on {tensor.device}.")
            return int(tensor.get_device())
        return -1 if ON_CPU else torch.cuda.current_device()

    def _check_apart(self, inout: int, other: int, tensors: Sequence[Any]) -> None:
        if checks.share_memory(tensors[inout], tensors[other]):
            first, second = self.tensors[inout].name, self.tensors[other].name
            raise ArgumentError(f"{first} is updated in place, but it overlaps {second}. Pass a copy of one.")

    def _run_on_arrays(self, arrays: Sequence[Any], params: Sequence[Any]) -> Any:
        result = self.run([checks.as_tensor(*pair) for pair in zip(self.tensors, arrays, strict=True)], params)
        outputs = [result] if isinstance(result, torch.Tensor) else result or []
        converted = tuple(output if output.dtype in checks.NOT_IN_NUMPY else output.numpy() for output in outputs)
        return converted[0] if len(converted) == 1 else converted or None

    def _merged(self, tensors: Sequence[Any]) -> list[Any]:
        """The tensors, with a copy for each whose starred axes do not merge."""
        return [
            tensor if tensor is None or checks.merged_layout(rule, tensor) else tensor.detach().contiguous()
            for rule, tensor in zip(self.tensors, tensors, strict=True)
        ]

    def _run_on_copies(self, tensors: Sequence[Any], params: Sequence[Any]) -> Any:
        copies = self._merged(tensors)
        result = self.run(copies, params)
        for rule, tensor, copy in zip(self.tensors, tensors, copies, strict=True):
            if rule.inout and copy is not tensor:
                tensor.detach().copy_(copy)
        return result
