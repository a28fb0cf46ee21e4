"""Compiles a kernel, and keeps it from a fault of the assembler that Triton 3.6 takes for Hopper.

Where two matrix instructions read one place of shared memory under different swizzles, ptxas 12.8 may build a
descriptor from a register that it never set. Triton also ships a later ptxas, which does not.
"""

import re
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

FAULTY = "12.8"
DESCRIPTOR = re.compile(r"(?:or\.b64|add\.s64)\s+%rd\d+, (%rd\d+), (-?\d{11,});")
"""A place, and a constant whose high word says how the operand lies there."""


def shares_places(ptx: str) -> bool:
    forms = {(place, int(constant) >> 32) for place, constant in DESCRIPTOR.findall(ptx)}
    return "wgmma" in ptx and len(forms) > len({place for place, _ in forms})


def compile_source(source: ASTSource, target: GPUTarget, options: dict[str, Any]) -> Any:
    kernel = triton.compile(source, target, options)
    tools = triton.knobs.nvidia
    if not shares_places(kernel.asm["ptx"]) or tools.ptxas.version != FAULTY:
        return kernel
    with tools.scope():
        tools.ptxas = tools.ptxas_blackwell.path
        # The default level is spelt out to give the kernel a place of its own in Triton's cache.
        return triton.compile(source, target, options | {"ptx_options": "--opt-level=3"})
