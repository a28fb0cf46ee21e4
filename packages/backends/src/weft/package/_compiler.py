"""Weft, which is imported as `triton`; or stock Triton's interpreter, with a `jit` that ignores the model."""

from types import SimpleNamespace
from typing import Any

import triton as installed

EMULATED: bool = installed.knobs.runtime.interpret

if not EMULATED and not hasattr(installed, "__weft_version__"):
    raise ImportError(
        "These kernels need Weft, a fork of Triton (https://github.com/Tianchen-ai/triton-weft). "
        "To run them slowly in stock Triton's interpreter, set TRITON_INTERPRET=1."
    )

triton: Any = SimpleNamespace(jit=lambda model: installed.jit) if EMULATED else installed
