"""Finds the form of a launch that has a cubin, at a call or ahead of it."""

import importlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import cuda.tile as ct

from ._cubins import BUNDLED, cubin_for
from ._launch import HOPPER, Launch


def compile_launch(launch: Launch, capability: int, keep_in: Path | None = None) -> tuple[Launch, str, bytes]:
    """The launch with its cubin's name and contents. If the assembler fails on its boxes, it does without them."""
    try:
        return launch, *cubin_for(launch, capability, keep_in)
    except (ct.TileCompilerExecutionError, RuntimeError):  # the second where only the plain form was prebuilt
        plain = replace(launch, copies=False)
        if plain.parameters(capability) == launch.parameters(capability):
            raise
    return plain, *cubin_for(plain, capability, keep_in)


def prebuild(operator: str, arguments: dict[str, Any], capability: int = HOPPER) -> list[Path]:
    """Puts into the package the cubins that a call would need. Its tensors may be on any device, `meta` included."""
    launches = importlib.import_module(f"._kernels_{operator}", __package__).OPERATOR.launches(arguments)
    return [BUNDLED / compile_launch(launch, capability, BUNDLED)[1] for launch in launches]
