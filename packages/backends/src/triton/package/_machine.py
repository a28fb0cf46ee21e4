"""Where kernels run, and how they are started."""

import re
import subprocess
import tempfile
from typing import Any

import torch
import triton

from . import _cuda
from ._launch import Launch as Launch
from ._plan import Starter

ON_CPU: bool = triton.knobs.runtime.interpret
PLACE = "the CPU while TRITON_INTERPRET is set" if ON_CPU else "a CUDA device"


def bind(launches: list[Launch], device: int) -> list[Starter]:
    if ON_CPU:
        from ._interpreter import bind_launch

        return [bind_launch(launch) for launch in launches]
    with torch.cuda.device(device):
        return [_cuda.bind_launch(launch, _cuda.describe_gpu(device)) for launch in launches]


def describe(launch: Launch, capability: int, shared_bytes: int) -> dict[str, Any]:
    """Compiles a launch for a GPU that need not be there, and says what the kernel uses."""
    kernel, _ = _cuda.compile_launch(launch, _cuda.Gpu(capability, shared_bytes))
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
        usage = dict(
            re.findall(r"(\w+):(\d+)", subprocess.run(command, capture_output=True, text=True, check=True).stdout)
        )
    instructions = re.findall(
        r"\b(?:[ls][dt]\.global|cp\.async\.(?:c|bulk\.t)|wgmma\.mma|mma\.sync)[\w.:]*", kernel.asm["ptx"]
    )
    return {
        "name": kernel.name,
        "hash": kernel.hash,
        "registers": int(usage["REG"]),
        "stackBytes": int(usage["STACK"]),
        "sharedBytes": kernel.metadata.shared,
        "warps": kernel.metadata.num_warps,
        "stages": kernel.metadata.num_stages,
        "instructions": {name: instructions.count(name) for name in sorted(set(instructions))},
    }
