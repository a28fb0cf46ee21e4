"""What Node asks of a generated package, through the Python worker."""

import importlib
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from einkorn_timing import Tensors, time_on_device
from einkorn_worker import DTYPES, load


def describe_device() -> str | None:
    """The name of the GPU, if there is one that Triton can use."""
    return torch.cuda.get_device_name() if torch.cuda.is_available() and torch.version.cuda else None


def _module(folder: str, name: str) -> Any:
    return importlib.import_module(f".{name}", load(str(Path(folder, "__init__.py"))).__name__)


def _prepare(folder: str, module: str, params: dict[str, Any]) -> Callable[[Tensors], Callable[[], Any]]:
    operator = _module(folder, module).OPERATOR
    values = [params.get(rule.name) for rule in operator.params]
    return lambda tensors: lambda: operator.run([tensors.get(rule.name) for rule in operator.tensors], values)


def call(folder: str, module: str, tensors: Tensors, params: dict[str, Any], inouts: list[str]) -> dict[str, Any]:
    result = _prepare(folder, module, params)(tensors)()
    outputs = [] if result is None else [result] if isinstance(result, torch.Tensor) else result
    return {"outputs": outputs, "inouts": [tensors[name] for name in inouts]}


def time(folder: str, module: str, tensors: Tensors, params: dict[str, Any]) -> dict[str, float]:
    return time_on_device(_prepare(folder, module, params), tensors)


def _resources(kernel: Any) -> dict[str, Any]:
    import triton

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
        "registers": int(usage["REG"]),
        "stackBytes": int(usage["STACK"]),
        "sharedBytes": kernel.metadata.shared,
        "warps": kernel.metadata.num_warps,
        "stages": kernel.metadata.num_stages,
        "instructions": {name: instructions.count(name) for name in sorted(set(instructions))},
    }


def compile_only(
    folder: str, module: str, layouts: dict[str, Any], params: dict[str, Any], capability: int, shared_bytes: int
) -> list[dict[str, Any]]:
    """Compiles what a call on dense tensors of these types and shapes would launch. It needs no GPU."""
    operator, cuda = _module(folder, module).OPERATOR, _module(folder, "_cuda")
    empty = {name: torch.empty(t["shape"], dtype=DTYPES[t["dtype"]], device="meta") for name, t in layouts.items()}
    tensors = [empty.get(rule.name) for rule in operator.tensors]
    converters = zip(operator.params, operator.converters(tensors), strict=True)
    plan = operator.plan(tensors, [to(params[rule.name]) if rule.name in params else None for rule, to in converters])
    reports = []
    for launch in plan.launches:
        kernel, _ = cuda.compile_launch(launch, cuda.Gpu(capability, shared_bytes))
        reports.append({"name": kernel.name, "hash": kernel.hash, "programs": launch.programs, **_resources(kernel)})
    return reports
