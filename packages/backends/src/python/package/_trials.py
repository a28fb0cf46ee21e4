"""Runs, checks and times candidates on copies of a call's tensors, which are PyTorch's or NumPy's."""

import importlib
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ._search import Settings

ROUND = {"warmSeconds": 0.05, "seconds": 0.15, "leastSamples": 3, "batchSeconds": 0.001, "slowSeconds": 1}
"""As in a round of `einkorn bench`."""
LIMITS = {8: 1e-10, 4: 2e-4, 2: 3e-2, 1: 0.25}
"""By the bytes of a float: how far a result may be off, as a share of its largest element."""
TIE_SHARE = 1e-3


def _library(tensor: Any) -> Any:
    return sys.modules["torch" if hasattr(tensor, "detach") else "numpy"]


def copy_of(tensor: Any) -> Any:
    return tensor if tensor is None else tensor.detach().clone() if hasattr(tensor, "detach") else tensor.copy("K")


def _is_float(tensor: Any) -> bool:
    return tensor is not None and "float" in str(tensor.dtype)


def _differs(got: Any, want: Any, narrowest: int) -> bool:
    """`narrowest` is the bytes of the narrowest float that was computed with."""
    count = math.prod(want.shape)
    if not _is_float(want) or count == 0:
        return int((got != want).sum()) > TIE_SHARE * count
    library, limit = _library(want), LIMITS[min(want.itemsize, narrowest)]
    wide = library.float64 if want.itemsize == 8 else library.float32
    got, want = (library.asarray(tensor, dtype=wide) for tensor in (got, want))
    scale = float(abs(library.nan_to_num(want, nan=0, posinf=0, neginf=0)).max())
    return not library.allclose(got, want, rtol=0, atol=limit * scale, equal_nan=True)


class Trials:
    def __init__(
        self, run: Callable[[Sequence[Any], Settings], Any], tensors: Sequence[Any], inouts: Sequence[int]
    ) -> None:
        self.run, self.tensors, self.inouts = run, tensors, inouts
        self.narrowest = min((max(tensor.itemsize, 2) for tensor in tensors if _is_float(tensor)), default=8)
        self.untuned = self._results({})
        self.device = "gpu" if any(getattr(result, "is_cuda", False) for result in self.untuned) else "cpu"

    def _fresh(self) -> list[Any]:
        return [copy_of(tensor) if at in self.inouts else tensor for at, tensor in enumerate(self.tensors)]

    def _results(self, settings: Settings) -> list[Any]:
        tensors = self._fresh()
        returned = self.run(tensors, settings)
        outputs = [] if returned is None else list(returned) if isinstance(returned, tuple) else [returned]
        return outputs + [tensors[at] for at in self.inouts]

    def check(self, settings: Settings) -> None:
        # Outputs get the memory of earlier results, where an element that a kernel forgot would look right.
        spoiled = [_library(result).full_like(result, 113) for result in self.untuned]
        spoiled.clear()
        for at, (got, want) in enumerate(zip(self._results(settings), self.untuned, strict=True)):
            if _differs(got, want, self.narrowest):
                raise ArithmeticError(f"Its result {at + 1} differs from the untuned one.")

    def time(self, settings: Settings) -> float:
        tensors = self._fresh()
        if self.device == "cpu":
            on_cpu = importlib.import_module("._cpu_timing", __package__).time_on_cpu
            return on_cpu(lambda: self.run(tensors, settings), ROUND)["seconds"]
        on_device = importlib.import_module("._timing", __package__).time_on_device
        with sys.modules["torch"].cuda.device(self.untuned[0].device):
            timing = on_device(lambda copy: lambda: self.run([*copy.values()], settings), dict(enumerate(tensors)))
        return timing["seconds"]
