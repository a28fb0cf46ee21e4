"""Starts cubins through the CUDA driver, with as little work on the host as Python allows."""

import ctypes
import functools
import struct
import threading
from ctypes import byref, c_char_p, c_int, c_uint, c_void_p
from typing import Any

import torch

from ._compile import compile_launch
from ._cubins import SYMBOL
from ._launch import HOPPER, Launch, Layout
from ._plan import Starter

CELL_BYTES = 8
CELL_FORMATS = {"fp32": "f4x", "fp64": "d"}
INVALID_CONTEXT = 201
PROGRAMMATIC_STREAM_SERIALIZATION = 6


class _Attribute(ctypes.Structure):
    _fields_ = [("id", c_int), ("padding", c_int), ("value", c_int * 16)]


class _Config(ctypes.Structure):
    _fields_ = [
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("stream", c_void_p),
        ("attributes", ctypes.POINTER(_Attribute)),
        ("attribute_count", c_uint),
    ]


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _check(status: int) -> None:
    if status != 0:
        text = c_char_p()
        _driver().cuGetErrorString(status, byref(text))
        raise RuntimeError(f"CUDA error {status}: {(text.value or b'unknown').decode()}")


@functools.cache
def _load(cubin: bytes) -> c_void_p:
    library, kernel = c_void_p(), c_void_p()
    _check(_driver().cuLibraryLoadData(byref(library), cubin, None, None, 0, None, None, 0))
    _check(_driver().cuLibraryGetKernel(byref(kernel), library, SYMBOL.encode()))
    return kernel


def bind_launch(launch: Launch, capability: int) -> Starter:
    """An array is passed as its address, its extents and its strides. Constants are left out."""
    launch, _, cubin = compile_launch(launch, capability)
    kernel = _load(cubin)
    fixed: list[Any] = []
    formats, slots = "<", []
    for parameter in launch.parameters(capability):
        if parameter.type != "constexpr":
            layout = (*parameter.value.shape, *parameter.value.strides) if isinstance(parameter.value, Layout) else ()
            if parameter.slot is not None:
                slots.append((len(fixed), parameter.slot))
            fixed += [parameter.value, *layout]
            formats += CELL_FORMATS.get(parameter.type, "q") + "q" * len(layout)
    cells = (ctypes.c_uint64 * len(fixed))()
    pointers = (c_void_p * len(fixed))(*(ctypes.addressof(cells) + at * CELL_BYTES for at in range(len(fixed))))
    early = _Attribute(PROGRAMMATIC_STREAM_SERIALIZATION, 0, (1,))
    # The cubin itself says how many threads and how much shared memory it needs.
    config = _Config((launch.programs, 1, 1), (1, 1, 1), 0, None, ctypes.pointer(early), capability >= HOPPER)
    start = functools.partial(_driver().cuLaunchKernelEx, byref(config), kernel, pointers, None)
    pack, lock = struct.Struct(formats).pack_into, threading.Lock()

    def run(values: list[Any], stream: int) -> None:
        with lock:
            for position, slot in slots:
                fixed[position] = values[slot]
            pack(cells, 0, *fixed)
            config.stream = stream
            if (status := start()) == INVALID_CONTEXT:  # a thread gets its context from its first call to CUDA
                torch.cuda.synchronize()
                status = start()
        if status:
            _check(status)

    return run
