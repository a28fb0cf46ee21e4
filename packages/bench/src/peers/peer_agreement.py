"""Checks a result at the full size of a workload, where the evaluator would take too long."""

import math
from typing import Any

import torch

Results = dict[str, torch.Tensor]

# A few roundings of the largest element. This finds a wrong kernel; `verify` is what holds one to the last digits.
LIMITS = {
    torch.float64: 1e-10,
    torch.float32: 2e-4,
    torch.float16: 4e-3,
    torch.bfloat16: 3e-2,
    torch.float8_e4m3fn: 0.125,
    torch.float8_e5m2: 0.25,
}
# Ties and values on the edge of a rounding may fall either way.
INTEGER_SHARE = 1e-3


def distance(got: torch.Tensor, want: torch.Tensor) -> float:
    """The largest difference over the largest magnitude. For integers, the share of elements that differ."""
    if got.shape != want.shape:
        return math.inf
    if got.numel() == 0:
        return 0.0
    if not got.is_floating_point():
        return float(torch.count_nonzero(got.long() != want.long())) / got.numel()
    wide = torch.float64 if got.dtype == torch.float64 else torch.float32
    got, want = got.to(wide), want.to(wide)
    same = (got == want) | (got.isnan() & want.isnan())
    difference = float((got - want).abs_().masked_fill_(same, 0).max())
    if difference == 0 or not math.isfinite(difference):
        return math.inf if difference else 0.0
    scale = float(want.abs().nan_to_num_(0, 0).max())
    return difference / scale if scale else math.inf


class Judge:
    """Holds results to `truth`. Any may be twice as far from it as PyTorch's plain result in the same types."""

    def __init__(self, truth: Results, plain: Results, inputs: list[torch.dtype], tolerance: dict[str, float]) -> None:
        self.truth = truth
        from_inputs = max((LIMITS[dtype] for dtype in inputs if dtype in LIMITS and dtype.itemsize > 1), default=0)
        self.limits = {}
        self.footprints = [(result.nbytes, result.device) for result in plain.values()]
        for name, result in plain.items():
            by_type = max(LIMITS[result.dtype], from_inputs) if result.dtype in LIMITS else INTEGER_SHARE
            own = distance(result, truth[name])
            self.limits[name] = max(by_type, tolerance.get(name, 0), 2 * own if math.isfinite(own) else 0)

    def spoil_free_memory(self) -> None:
        """Outputs get the memory of earlier results, where an element that a kernel forgot would look right."""
        blocks = [torch.full((size,), 0x7F, dtype=torch.uint8, device=device) for size, device in self.footprints]
        blocks.clear()

    def __call__(self, results: Results) -> dict[str, Any]:
        errors = {name: distance(results[name], want) for name, want in self.truth.items()}
        faults = [
            f"{name} is off by {error:.2g}, where {self.limits[name]:.2g} is allowed"
            for name, error in errors.items()
            if error > self.limits[name]
        ]
        return {"error": max(errors.values()), "fault": "; ".join(faults) or None}
