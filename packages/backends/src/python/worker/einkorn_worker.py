"""Serves calls from Node: see worker.ts and wire.ts. Files that it loads may import their neighbours and its own."""

import ctypes
import functools
import importlib.util
import json
import math
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

import torch

DTYPES = {
    "bool": torch.bool,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "u8": torch.uint8,
    "u16": torch.uint16,
    "u32": torch.uint32,
    "u64": torch.uint64,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
SAME_WIDTH = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def read_buffer(stream: BinaryIO, length: int) -> torch.Tensor:
    buffer = torch.empty(length, dtype=torch.uint8)
    stream.readinto(buffer.numpy().data)  # type: ignore[attr-defined]
    return buffer


def view_of(buffer: torch.Tensor, tagged: dict[str, Any]) -> torch.Tensor:
    """PyTorch has no negative strides, so such a tensor arrives as a copy."""
    dtype, shape, strides = DTYPES[tagged["dtype"]], tagged["shape"], tagged["strides"]
    if 0 in shape:
        return torch.empty(shape, dtype=dtype, device=buffer.device)
    backward = [axis for axis, stride in enumerate(strides) if stride < 0]
    offset = tagged["offset"] + sum((shape[axis] - 1) * strides[axis] for axis in backward)
    elements = buffer[: len(buffer) // dtype.itemsize * dtype.itemsize].view(SAME_WIDTH[dtype.itemsize])
    view = elements.as_strided(shape, [abs(stride) for stride in strides], offset)
    return (view.flip(backward) if backward else view).view(dtype)


def decode(text: bytes, buffers: list[torch.Tensor]) -> Any:
    def revive(tagged: dict[str, Any]) -> Any:
        if "$int" in tagged:
            return int(tagged["$int"])
        if "$float" in tagged:
            return float(tagged["$float"])
        return view_of(buffers[tagged["$tensor"]], tagged) if "$tensor" in tagged else tagged

    return json.loads(text, object_hook=revive)


def encode(value: Any, buffers: list[memoryview]) -> Any:
    if isinstance(value, torch.Tensor):
        bits = value.detach().view(SAME_WIDTH[value.dtype.itemsize])
        dense = torch.empty(value.shape, dtype=bits.dtype).copy_(bits)
        buffers.append(dense.reshape(-1).numpy().view("uint8").data)
        layout = {"dtype": DTYPE_NAMES[value.dtype], "shape": dense.shape, "strides": dense.stride()}
        return {"$tensor": len(buffers) - 1, **layout}
    if isinstance(value, dict):
        return {key: encode(item, buffers) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [encode(item, buffers) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": json.dumps(value)}
    return {"$int": str(value)} if isinstance(value, int) and abs(value) >= 2**53 else value


@functools.cache
def load(file: str) -> ModuleType:
    """Imports a file. An `__init__.py` is imported as its package."""
    spec = importlib.util.spec_from_file_location(f"einkorn_loaded_{load.cache_info().misses}", file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} is not a Python file")
    if spec.submodule_search_locations is None:
        sys.path.append(str(Path(file).parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def device_is_spoiled() -> bool:
    """After a failed assertion, a CUDA context refuses all work."""
    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


def answer(device: str, text: bytes, received: list[torch.Tensor]) -> tuple[str, list[memoryview]]:
    buffers: list[memoryview] = []
    try:
        if device == "best":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        request = decode(text, [buffer.to(device) for buffer in received])
        result = getattr(load(request["file"]), request["function"])(**request["arguments"])
        return json.dumps({"result": encode(result, buffers)}), buffers
    except Exception as error:
        fault = {"kind": type(error).__name__, "message": str(error), "trace": traceback.format_exc()}
        return json.dumps({"error": {**fault, "fatal": device_is_spoiled()}}), []


def serve() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a call prints must stay out of the replies
    while device := requests.readline().decode().strip():
        lengths, text = json.loads(requests.readline()), requests.readline()
        reply, buffers = answer(device, text, [read_buffer(requests, length) for length in lengths])
        ctypes.CDLL(None).fflush(None)  # the driver prints failed assertions through C's buffers
        replies.write(f"{json.dumps([len(buffer) for buffer in buffers])}\n{reply}\n".encode())
        replies.writelines(buffers)
        replies.flush()


if __name__ == "__main__":
    sys.modules["einkorn_worker"] = sys.modules[__name__]
    with torch.no_grad():
        serve()
