"""What Node asks of a generated package, through the Python worker."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from einkorn_timing import Tensors
from einkorn_worker import DTYPES, load


def describe_device() -> str | None:
    """The name of the GPU, if there is one that CUDA can use."""
    return torch.cuda.get_device_name() if torch.cuda.is_available() and torch.version.cuda else None


def _module(folder: str, name: str) -> Any:
    return importlib.import_module(f".{name}", load(str(Path(folder, "__init__.py"))).__name__)


def prepare(folder: str, module: str, params: dict[str, Any]) -> Callable[[Tensors], Callable[[], Any]]:
    operator = _module(folder, module).OPERATOR
    values = [params.get(rule.name) for rule in operator.params]
    return lambda tensors: lambda: operator.run([tensors.get(rule.name) for rule in operator.tensors], values)


def call(folder: str, module: str, tensors: Tensors, params: dict[str, Any], inouts: list[str]) -> dict[str, Any]:
    result = prepare(folder, module, params)(tensors)()
    outputs = [] if result is None else [result] if isinstance(result, torch.Tensor) else result
    return {"outputs": outputs, "inouts": [tensors[name] for name in inouts]}


def compile_only(folder: str, module: str, layouts: dict[str, Any], params: dict[str, Any], **gpu: int) -> list[Any]:
    """Compiles what a call on dense tensors of these types and shapes would launch. It needs no GPU."""
    operator, machine = _module(folder, module).OPERATOR, _module(folder, "_machine")
    empty = {name: torch.empty(t["shape"], dtype=DTYPES[t["dtype"]], device="meta") for name, t in layouts.items()}
    given = {rule.name: empty.get(rule.name) for rule in operator.tensors}
    launches = operator.launches({**given, **{rule.name: params.get(rule.name) for rule in operator.params}})
    return [{"programs": launch.programs, **machine.describe(launch, **gpu)} for launch in launches]
