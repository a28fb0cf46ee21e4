"""Takes a package's own launches through stock Triton's front end, which Weft shares, and no further."""

import importlib
import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
import triton
from einkorn_worker import DTYPES, load
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.runtime.jit import JITFunction, mangle_type

# What the methods of Weft 1.0's builder would make in stock Triton.
KNOWN = {
    "arith": """addf addi andi bitcast cmpf cmpi constant divf divsi divui extf extsi extui fptosi fptoui maximumf
        maxnumf maxsi maxui minimumf minnumf minsi minui mulf muli negf ori remf remsi remui select shli shrsi shrui
        sitofp subf subi truncf trunci uitofp xori""",
    "math": "absf absi exp exp2 log rsqrt sqrt",
    "scf": "for if yield",
    "tt": """addptr atomic_rmw bitcast broadcast call dot expand_dims func gather get_program_id join load make_range
        reduce reduce.return reshape return scan scan.return splat split store trans unsplat""",
    "ub": "poison",
}
SCALARS = {bool: "u1", int: "i64", float: "fp32"}


def import_kernels(folder, name):
    return importlib.import_module(f"._kernels_{name}", load(str(Path(folder, "__init__.py"))).__name__)


def _front_end(kernel, arguments):
    target = GPUTarget("cuda", 90, 32)
    backend, context = make_backend(target), ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    pairs = list(zip(kernel.params, arguments, strict=True))
    signature = {p.name: "constexpr" if p.is_constexpr else SCALARS.get(type(v)) or mangle_type(v) for p, v in pairs}
    source = ASTSource(kernel, signature, {p.name: value for p, value in pairs if p.is_constexpr})
    options = backend.parse_options({"sanitize_overflow": False})
    return str(source.make_ir(target, options, {"min_dot_size": lambda *_: (1, 1, 1)}, {}, context))


def operations(folder, name, layouts, params):
    texts, jit = [], triton.jit

    def weft_jit(function=None, *, model=None):
        return jit(function) if model is None else {"weft": jit}[model]

    def on_grid(kernel, _grid):
        return lambda *arguments, num_cpu_threads: texts.append(_front_end(kernel, arguments))

    with (
        patch.multiple(triton, create=True, jit=weft_jit, __weft_version__="1.0.0"),
        patch.object(JITFunction, "__getitem__", on_grid),
    ):
        operator = import_kernels(folder, name).OPERATOR
        tensors = [
            torch.empty(layouts[r.name]["shape"], dtype=DTYPES[layouts[r.name]["dtype"]]) for r in operator.tensors
        ]
        operator.run(tensors, [params.get(rule.name) for rule in operator.params])
    found = set(re.findall(r"(?m)(?:= |^ +)\"?([a-z]+\.[\w.]+)", "\n".join(texts)))
    found |= set(re.findall(r"\bf8E\w+", "\n".join(texts)))
    known = {f"{dialect}.{operation}" for dialect, names in KNOWN.items() for operation in names.split()}
    assert "tt.store" in found
    return {"launches": len(texts), "unknown": sorted(found - known)}


def takes_arrays(folder):
    x = np.arange(10.0)[::-2]
    y = load(str(Path(folder, "__init__.py"))).shift(x, by=0.1)
    assert isinstance(y, np.ndarray) and y.tolist() == (x + 0.1).tolist()
