"""Compiles the kernels of a gradient when they are first needed, for the types of that call, and keeps them on disk."""

import ctypes
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import _runtime
from ._folders import cache_folder

SOURCES = Path(__file__).with_name("gradients")
REMEDY = "Install GCC or Clang, or name one in the variable CC, or build the package with --prebuild-gradients."


class CompileError(OSError, RuntimeError):
    """The kernels of a gradient could not be compiled on this machine."""


def _cache_folder() -> Path:
    root = os.environ.get("EINKORN_BUILD_CACHE") or cache_folder()
    return Path(root, "kernel-parts", "gradients").absolute()


def _compile(words: Sequence[str], output: Path) -> None:
    path = os.pathsep.join([os.environ.get("PATH", ""), os.defpath])
    found = next((name for name in ("cc", "gcc", "clang") if shutil.which(name, path=path)), "cc")
    command = [*(os.environ.get("CC", "").split() or [found]), *words, "-o", str(output)]
    try:
        subprocess.run(command, env={**os.environ, "PATH": path}, capture_output=True, text=True, check=True)
    except subprocess.CalledProcessError as error:
        raise CompileError(f"{command[0]} could not compile a gradient. {REMEDY}\n{error.stderr[:2000]}") from None
    except OSError:
        raise CompileError(f"Gradients are compiled at first use, and {command[0]} cannot be run. {REMEDY}") from None


def _load(source: Path, flags: Sequence[str]) -> ctypes.CDLL:
    """The library takes its threads and its matrix routines from the package's extension module."""
    native = str(_runtime.native.__file__)
    words = [f"-I{SOURCES}", str(source), native, *flags, *os.environ.get("EINKORN_CFLAGS", "").split()]
    texts = [path.read_bytes() for path in (source, *sorted(SOURCES.glob("*.h")))]
    kept = _cache_folder() / f"{source.stem}-{hashlib.sha256(repr((words, texts)).encode()).hexdigest()[:32]}.so"
    try:
        return ctypes.CDLL(str(kept))
    except OSError:
        pass
    with tempfile.TemporaryDirectory(prefix="einkorn-") as folder:
        built = Path(folder, kept.name)
        _compile(words, built)
        try:
            kept.parent.mkdir(parents=True, exist_ok=True)
            draft = kept.with_name(f"{kept.stem}-{Path(folder).name}")
            shutil.copy(built, draft)
            built = draft.replace(kept)
        except OSError:  # a cache that cannot be written only makes the next process slower
            pass
        return ctypes.CDLL(str(built))


class Deferred:
    """An operator's `run`. Each of `variants` lists the types of the arguments, and has a source file of its own."""

    def __init__(self, name: str, variants: Sequence[Sequence[int]], flags: Sequence[str]) -> None:
        self.name, self.variants, self.flags = name, variants, flags
        self.runs: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, tensors: Sequence[Any], params: Sequence[Any]) -> Any:
        dtypes = tuple([getattr(tensor, "dtype", None) for tensor in tensors])
        run = self.runs.get(dtypes) or self.runs.setdefault(dtypes, self._prepare(dtypes))
        return run(tensors, params)

    def _prepare(self, dtypes: Sequence[Any]) -> Callable[..., Any]:
        for number, variant in enumerate(self.variants):
            names = (f"torch.{_runtime.DTYPES[code]}" for code in variant)
            if all(dtype is None or str(dtype) == name for dtype, name in zip(dtypes, names, strict=True)):
                library = _load(SOURCES / f"{self.name}.{number}.c", self.flags)
                return _runtime.at_address(
                    ctypes.addressof(ctypes.c_char.in_dll(library, f"einkorn_operator_{self.name}"))
                )
        raise _runtime.ArgumentError(f"{self.name} is not built for the types {', '.join(map(str, dtypes))}.")
