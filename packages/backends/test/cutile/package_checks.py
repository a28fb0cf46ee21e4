"""Uses a generated package with NVIDIA's compiler and no GPU."""

import ctypes
import importlib
import struct
from pathlib import Path
from unittest.mock import Mock, patch

import torch
from einkorn_worker import load


def _module(folder, name):
    return importlib.import_module(f".{name}", load(str(Path(folder, "__init__.py"))).__name__)


def _meta(*shape):
    return torch.empty(shape, dtype=torch.bfloat16, device="meta")


def needs_no_assembler_once_prebuilt(folder):
    cubins, operator = _module(folder, "_cubins"), _module(folder, "_kernels_rms_norm").OPERATOR
    [path] = _module(folder, "_compile").prebuild("rms_norm", {"x": _meta(4096, 1024), "weight": _meta(1024)})
    assert path.parent == Path(folder, "cubins")
    with (
        patch.object(cubins.compilation, "export_kernel", side_effect=FileNotFoundError),
        patch.dict("os.environ", EINKORN_CUBINS=""),
    ):
        [longer] = operator.launches({"x": _meta(5000, 1024), "weight": _meta(1024)})
        assert cubins.cubin_for(longer, 90) == (path.name, path.read_bytes())
        [wider] = operator.launches({"x": _meta(4096, 4096), "weight": _meta(4096)})
        try:
            cubins.cubin_for(wider, 90)
        except RuntimeError as error:
            assert "not prebuilt" in str(error) and "nvidia-cuda-tileiras" in str(error)
        else:
            raise AssertionError("A cubin was taken for another width.")


def passes_what_the_cubin_takes(folder):
    """The driver is a mock. The cubin lists its parameters in records of the kind 0x45."""
    driver, operator = _module(folder, "_driver"), _module(folder, "_kernels_matmul").OPERATOR
    [launch] = operator.launches({"a": _meta(64, 32), "b": _meta(32, 48)})
    seen = []

    def start(config, _kernel, pointers, _extra):
        seen.append((config._obj.stream, [ctypes.c_int64.from_address(pointer).value for pointer in pointers]))
        return 0

    library = Mock(
        cuLaunchKernelEx=start, **{"cuLibraryLoadData.return_value": 0, "cuLibraryGetKernel.return_value": 0}
    )
    addresses = [2**40, 2**41, 2**42]
    with patch.object(driver, "_driver", lambda: library):
        driver.bind_launch(launch, 90)(addresses, 7)
    [(stream, cells)] = seen
    records = driver.compile_launch(launch, 90)[2].split(b"\x04\x45\x0c\x00\0\0\0\0")[1:]
    widths = {ordinal: size for ordinal, _, size in (struct.unpack_from("<HHH", record) for record in records)}
    assert stream == 7
    assert [widths[at] for at in range(len(widths))] == [8 if cell in addresses else 4 for cell in cells]


def holds(folder, numbers):
    """Whether the bytecode of the operator `tenth` holds each `f64`."""
    cubins, operator = _module(folder, "_cubins"), _module(folder, "_kernels_tenth").OPERATOR
    [launch] = operator.launches({"x": _meta(100).double()})
    export = cubins.compilation.export_kernel

    def as_bytecode(*arguments, **options):
        export(*arguments, **{**options, "output_format": "tileir_bytecode"})

    with patch.object(cubins.compilation, "export_kernel", as_bytecode):
        bytecode = cubins.cubin_for(launch, 90)[1]
    return [struct.pack("<d", number) in bytecode for number in numbers]
