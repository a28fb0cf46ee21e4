"""Compiles launches, and starts them with as little work on the host as Triton allows."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from ._assembler import compile_source
from ._launch import Descriptor, Launch
from ._parameters import Parameter
from ._plan import Starter

HOPPER = 90
ENCODINGS_KEPT = 64

DIRECT = triton.__version__.startswith("3.6.")
"""Whether the arguments of Triton's own C launcher are known. Otherwise launches go through its public interface."""

_compiled: dict[object, Any] = {}


@dataclass(frozen=True)
class Gpu:
    capability: int
    shared_bytes: int
    index: int = 0


@functools.cache
def describe_gpu(index: int) -> Gpu:
    properties: Any = torch.cuda.get_device_properties(index)
    return Gpu(properties.major * 10 + properties.minor, properties.shared_memory_per_block_optin, index)


def variant_of(launch: Launch, parameters: list[Parameter]) -> object:
    """All that a compiled kernel assumes of its launch."""
    known = tuple(repr(p.value) if p.type == "constexpr" else (p.type, p.multiple_of) for p in parameters)
    return launch.kernel.fn, known, launch.warps, launch.stages


def _compile(launch: Launch, parameters: list[Parameter], gpu: Gpu) -> Any:
    """Triton is told all that it may assume, and so never specialises on a length by itself."""
    key = (variant_of(launch, parameters), gpu)
    if key not in _compiled:
        signature = {name: p.type for name, p in zip(launch.kernel.arg_names, parameters, strict=True)}
        constants = {(at,): p.value for at, p in enumerate(parameters) if p.type == "constexpr"}
        hints = {(at,): [["tt.divisibility", p.multiple_of]] for at, p in enumerate(parameters) if p.multiple_of > 1}
        options = {
            "num_warps": launch.warps,
            "num_stages": launch.stages,
            "debug": bool(launch.checks),
            "sanitize_overflow": False,
            "enable_fp_fusion": True,
            "enable_reflect_ftz": False,
            "launch_pdl": launch.chained,
        }
        source = ASTSource(launch.kernel, signature, constants, hints)
        _compiled[key] = compile_source(source, GPUTarget("cuda", gpu.capability, 32), options)
    return _compiled[key]


def _leaner_forms(launch: Launch) -> Iterator[Launch]:
    yield launch
    launch = replace(launch, copies=launch.copies - {"stores"})
    for stages in range(launch.stages, 0, -1):
        yield replace(launch, stages=stages)


def compile_launch(launch: Launch, gpu: Gpu) -> tuple[Any, list[Parameter]]:
    """The kernel as planned or, if that needs more shared memory than there is, its first leaner form that fits."""
    if gpu.capability < HOPPER:
        launch = replace(launch, copies=frozenset(), chained=False)
    for form in _leaner_forms(launch):
        parameters = form.parameters()
        kernel = _compile(form, parameters, gpu)
        if kernel.metadata.shared <= gpu.shared_bytes:
            return kernel, parameters
    raise RuntimeError(
        f"The kernel {kernel.name} needs {kernel.metadata.shared} bytes of shared memory, and this GPU has "
        f"{gpu.shared_bytes}. Build the package for this GPU's target."
    )


def _bind(
    start: Callable[..., object],
    leading: list[Any],
    stream_at: int,
    parameters: list[Parameter],
    expand: Callable[[Descriptor], tuple[Callable[[int], object], list[int]]],
) -> Starter:
    """`expand` gives the function that encodes a descriptor for an address, and the arguments that follow it."""
    fixed, slots, encoders = leading, [], []
    for parameter in parameters:
        if parameter.slot is None:
            fixed.append(parameter.value)
        elif isinstance(parameter.value, Descriptor):
            encode, layout = expand(parameter.value)
            encoders.append((len(fixed), parameter.slot, functools.lru_cache(ENCODINGS_KEPT)(encode)))
            fixed += [None, *layout]
        else:
            slots.append((len(fixed), parameter.slot))
            fixed.append(None)

    def run(values: list[Any], stream: int) -> None:
        arguments = fixed.copy()
        arguments[stream_at] = stream
        for position, slot in slots:
            arguments[position] = values[slot]
        for position, slot, encoder in encoders:
            arguments[position] = encoder(values[slot])
        start(*arguments)

    return run


def _bind_public(kernel: Any, parameters: list[Parameter], programs: int) -> Starter:
    runner = kernel[programs, 1, 1]

    def start(stream: int, *arguments: object) -> None:
        runner(*arguments, stream=stream)

    return _bind(start, [None], 0, parameters, lambda descriptor: (descriptor.at, []))


def _bind_direct(kernel: Any, parameters: list[Parameter], programs: int) -> Starter:
    from triton.backends.nvidia.driver import make_tensordesc_arg

    start = kernel.run.launch
    if inspect.isfunction(start):  # a wrapper that would encode every descriptor on every call
        start = inspect.getclosurevars(start).nonlocals["launcher"]
    formats = iter(kernel.metadata.tensordesc_meta or ())

    def expand(descriptor: Descriptor) -> tuple[Callable[[int], object], list[int]]:
        form = next(formats)
        layout = [*descriptor.shape, *descriptor.strides]
        return lambda address: make_tensordesc_arg(descriptor.at(address), form)[0], layout

    grid, stream, scratch, hooks = [programs, 1, 1], None, [None, None], [None, None, None]
    modes = [False, kernel.metadata.launch_pdl]
    leading = [*grid, stream, kernel.function, *modes, *scratch, kernel.packed_metadata, *hooks]
    return _bind(start, leading, len(grid), parameters, expand)


def bind_launch(launch: Launch, gpu: Gpu) -> Starter:
    """The GPU must be the current one."""
    kernel, parameters = compile_launch(launch, gpu)
    needs_scratch = kernel.metadata.global_scratch_size or kernel.metadata.profile_scratch_size
    return (_bind_direct if DIRECT and not needs_scratch else _bind_public)(kernel, parameters, launch.programs)
