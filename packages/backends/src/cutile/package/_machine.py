"""Where kernels run, and how they are started."""

from typing import Any

import cuda.tile as ct
import torch

from ._launch import HOPPER, TYPES
from ._launch import Launch as Launch
from ._plan import Starter

EMULATOR: Any = getattr(ct, "emulate", None)
"""Set if Einkorn has put its stand-in for cuTile on the path."""

ON_CPU = EMULATOR is not None
PLACE = "the CPU while cuTile is emulated" if ON_CPU else "a CUDA device"


def bind(launches: list[Launch], device: int) -> list[Starter]:
    if ON_CPU:
        return [EMULATOR(each.kernel, each.programs, each.parameters(HOPPER), TYPES) for each in launches]
    from ._driver import bind_launch

    major, minor = torch.cuda.get_device_capability(device)
    return [bind_launch(launch, major * 10 + minor) for launch in launches]


def describe(launch: Launch, capability: int, shared_bytes: int) -> dict[str, Any]:
    """Compiles a launch for a GPU that need not be there. cuTile fits shared memory by itself."""
    from ._compile import compile_launch

    _, name, cubin = compile_launch(launch, capability)
    return {"name": name, "bytes": len(cubin)}
