"""Compiles launches to cubins, and keeps them. A machine that has the cubins needs no assembler."""

import functools
import hashlib
import inspect
import io
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import cuda.tile as ct
from cuda.tile import compilation

from ._launch import TYPES, Launch, Layout
from ._parameters import Parameter

HERE = Path(__file__).parent
BUNDLED = HERE / "cubins"
SYMBOL = "kernel"
NO_ASSEMBLER = (
    "To compile it here, install one minor version of nvidia-cuda-tileiras, nvidia-cuda-nvcc and nvidia-nvvm, such as "
    "13.5."
)
DEVICE_MODULES = ("_codes", "_language", "_maths", "_memory", "_scans", "_special", "_tiles")


def _constraint(parameter: Parameter, shared_slots: set[int | None]) -> Any:
    if parameter.type == "constexpr":
        return parameter.value
    if not parameter.type.startswith("*"):
        return compilation.ScalarConstraint(TYPES[parameter.type])
    layout, known = parameter.value, {}
    if isinstance(layout, Layout):
        known = {
            "stride_constant": (None, None, 1),
            "stride_divisible_by": (layout.vector, layout.vector, 1),
            "shape_divisible_by": (1, 1, 1 if layout.shape[2] % layout.vector else layout.vector),
        }
    return compilation.ArrayConstraint(
        TYPES[parameter.type[1:]],
        3 if known else 0,
        index_dtype=ct.int32,
        stride_lower_bound_incl=0,
        alias_groups=[f"slot{parameter.slot}"] if parameter.slot in shared_slots else [],
        may_alias_internally=True,
        base_addr_divisible_by=parameter.multiple_of,
        **known,
    )


@functools.cache
def _source(kernel: Any) -> str:
    return inspect.getsource(kernel._pyfunc)


@functools.cache
def _source_digest(kernel: Any) -> str:
    sources = [_source(kernel), *((HERE / f"{name}.py").read_text() for name in DEVICE_MODULES)]
    return hashlib.sha256("".join(sources).encode()).hexdigest()


def _hints(launch: Launch) -> dict[str, int]:
    """cuTile gives a program all the shared memory and registers that it can use, unless it is told to share."""
    if "ct.mma(" in _source(launch.kernel) or "ek.dot(" in _source(launch.kernel):
        return {"num_worker_warps": launch.warps, "occupancy": 2 if launch.warps <= 4 else 1}
    if "ek.linear_scan(" in _source(launch.kernel):  # its tree holds more than a run of steps does
        return {"num_worker_warps": min(4 * launch.warps, max(launch.warps, 8))}
    # Elsewhere it does best with twice Triton's elements to a thread.
    return {"num_worker_warps": launch.warps // 2 if 4 <= launch.warps <= 16 else launch.warps}


def _folders() -> list[Path]:
    """Where cubins are looked for. New ones go to the first, if there are two."""
    named = os.environ.get("EINKORN_CUBINS")
    return [Path(named), BUNDLED] if named else [BUNDLED]


def _keep(path: Path, cubin: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        Path(folder, path.name).write_bytes(cubin)
        os.replace(Path(folder, path.name), path)


def cubin_for(launch: Launch, capability: int, keep_in: Path | None = None) -> tuple[str, bytes]:
    """The cubin's name, which stands for all that it was compiled from, and its contents."""
    parameters = launch.parameters(capability)
    uses = Counter(parameter.slot for parameter in parameters if parameter.type.startswith("*"))
    constraints = [_constraint(each, {slot for slot in uses if uses[slot] > 1}) for each in parameters]
    hints = _hints(launch)
    digest = hashlib.sha256(repr((_source_digest(launch.kernel), constraints, hints)).encode()).hexdigest()
    name, folders = f"{launch.kernel._pyfunc.__name__[1:]}-{digest[:24]}.sm_{capability}.cubin", _folders()
    found = next((folder / name for folder in folders if (folder / name).exists()), None)
    if found:
        cubin = found.read_bytes()
    else:
        signature = compilation.KernelSignature(constraints, compilation.CallingConvention.cutile_python_v3(), SYMBOL)
        output = io.BytesIO()
        options = {"gpu_code": f"sm_{capability}", "output_format": "cubin", "debug_info": "none"}
        try:
            compilation.export_kernel(launch.kernel.replace_hints(**hints), [signature], output, **options)
        except FileNotFoundError as error:
            raise RuntimeError(f"This call needs {name}, which was not prebuilt. {NO_ASSEMBLER}") from error
        cubin = output.getvalue()
    home = keep_in or (folders[0] if len(folders) > 1 and not found else None)
    if home:
        _keep(home / name, cubin)
    return name, cubin
