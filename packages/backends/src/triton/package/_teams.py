"""Integers that running programs share."""

import triton
import triton.language as tl

from ._tiles import WARP


@triton.jit
def take_number(pointers: tl.tensor, mask: tl.tensor = None) -> tl.tensor:
    return tl.atomic_add(pointers, 1, mask, sem="relaxed")


@triton.jit
def publish(pointer: tl.tensor, x: tl.tensor, mask: tl.tensor = None) -> None:
    tl.atomic_xchg(pointer, x, mask, sem="relaxed")


@triton.jit
def _is_unset(x: tl.tensor) -> tl.tensor:
    return tl.max((x == -1).to(tl.int32), 0) != 0


@triton.jit
def awaited(pointers: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """Loads until no element is -1."""
    if pointers.numel > WARP:  # some warps may hold copies of lanes, and have no say in the test
        waiting = True
        while waiting:
            waiting = _is_unset(tl.load(pointers, mask, 0, volatile=True))
    seen = tl.load(pointers, mask, 0, volatile=True)
    if pointers.numel <= WARP:
        while _is_unset(seen):
            seen = tl.load(pointers, mask, 0, volatile=True)
    return seen
