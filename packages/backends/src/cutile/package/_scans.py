"""Running results along an axis of a tile, by a tree of pairs.

They do not use `ct.scan`. Where the threads of a warp are not all along the axis, tileiras 13.5 compiles it to take
the total so far from the wrong thread.
"""

from collections.abc import Callable

import cuda.tile as ct

from ._language import Tile, exactly
from ._maths import is_float, maximum, minimum
from ._special import HIGHEST, LOWEST

Steps = tuple[Tile, ...]


@ct.function
def _is_lane(LANE: int, SHAPE: tuple[int, ...], AXIS: int) -> Tile:
    found = ct.arange(SHAPE[AXIS], dtype=ct.int32) == LANE
    return ct.reshape(found, ct.static_eval(tuple(size if at == AXIS else 1 for at, size in enumerate(SHAPE))))


@ct.function
def _lane(x: Tile, LANE: int, AXIS: int) -> Tile:
    """It is summed as an integer, which keeps its bits and lets the zeros fold away."""
    BITS = ct.int64 if x.dtype == ct.float64 or x.dtype == ct.int64 else ct.int32
    bits = ct.bitcast(x, BITS) if is_float(x) else ct.astype(x, BITS)
    picked = ct.sum(ct.where(_is_lane(LANE, x.shape, AXIS), bits, 0), AXIS)
    return ct.bitcast(picked, x.dtype) if is_float(x) else ct.astype(picked, x.dtype)


@ct.function
def last_lane(x: Tile, AXIS: int, REVERSE: bool) -> Tile:
    """The lane at which a scan ends."""
    return _lane(x, 0 if REVERSE else x.shape[AXIS] - 1, AXIS)


@ct.function
def woven(even: Tile, odd: Tile, AXIS: int) -> Tile:
    """Lanes of the two in turn."""
    before, after = even.shape[: AXIS + 1], even.shape[AXIS + 1 :]
    apart, takes_even = before + (1,) + after, _is_lane(0, before + (2,) + after, AXIS + 1)
    pairs = ct.where(takes_even, ct.reshape(even, apart), ct.reshape(odd, apart))
    return ct.reshape(pairs, before[:-1] + (2 * before[-1],) + after)


@ct.function
def _states_before(
    steps: Steps, start: Tile, join: Callable[..., Steps], apply: Callable[..., Tile], AXIS: int, REVERSE: bool
) -> Tile:
    """The state that each step is applied to. `join` makes one step of two."""
    SHAPE = steps[0].shape
    if SHAPE[AXIS] == 1:
        return ct.broadcast_to(start, SHAPE)
    firsts: Steps = ()
    seconds: Steps = ()
    for part in ct.static_iter(steps):
        pairs = ct.reshape(part, SHAPE[:AXIS] + (SHAPE[AXIS] // 2, 2) + SHAPE[AXIS + 1 :])
        firsts = firsts + (_lane(pairs, 1 if REVERSE else 0, AXIS + 1),)
        seconds = seconds + (_lane(pairs, 0 if REVERSE else 1, AXIS + 1),)
    early = _states_before(join(*firsts, *seconds), start, join, apply, AXIS, REVERSE)
    late = apply(early, *firsts)
    return woven(late, early, AXIS) if REVERSE else woven(early, late, AXIS)


@ct.function
def _running(x: Tile, combine: Callable[..., Tile], IDENTITY: float, AXIS: int, REVERSE: bool) -> Tile:
    start = ct.full((), IDENTITY, x.dtype)
    return combine(_states_before((x,), start, lambda a, b: (combine(a, b),), combine, AXIS, REVERSE), x)


@ct.function
def running_sum(x: Tile, AXIS: int, REVERSE: bool) -> Tile:
    return _running(x, lambda a, b: a + b, 0, AXIS, REVERSE)


@ct.function
def running_product(x: Tile, AXIS: int, REVERSE: bool) -> Tile:
    return _running(x, lambda a, b: a * b, 1, AXIS, REVERSE)


@ct.function
def running_max(x: Tile, AXIS: int, REVERSE: bool) -> Tile:
    wide = x if is_float(x) else ct.astype(x, ct.int64)
    return ct.astype(_running(wide, maximum, float("-inf") if is_float(x) else LOWEST, AXIS, REVERSE), x.dtype)


@ct.function
def running_min(x: Tile, AXIS: int, REVERSE: bool) -> Tile:
    wide = x if is_float(x) else ct.astype(x, ct.int64)
    return ct.astype(_running(wide, minimum, float("inf") if is_float(x) else HIGHEST, AXIS, REVERSE), x.dtype)


@ct.function
def _step(state: Tile, factor: Tile, term: Tile, restart: Tile = None) -> Tile:
    return state * factor + term if restart is None else ct.where(restart, term, state * factor + term)


@ct.function
def _then(factor: Tile, term: Tile, next_factor: Tile, next_term: Tile, next_restart: Tile = None) -> Steps:
    """A product of factors stops short of infinity, so that a state of 0 stays 0 however fast it would grow."""
    limit = exactly("3e38" if factor.dtype == ct.float32 else "1e308", factor.dtype)
    return minimum(maximum(factor * next_factor, -limit), limit), _step(term, next_factor, next_term, next_restart)


@ct.function
def _then_or_restart(factor: Tile, term: Tile, restart: Tile, *later: Tile) -> Steps:
    return _then(factor, term, *later) + (restart | later[2],)


@ct.function
def linear_scan(factors: Tile, terms: Tile, carry: Tile, AXIS: int, REVERSE: bool, restarts: Tile = None) -> Tile:
    """Each lane is its factor times the lane before, plus its term. `carry` comes before the first."""
    steps = (factors, terms) if restarts is None else (factors, terms, restarts)
    join = _then if restarts is None else _then_or_restart
    return _step(_states_before(steps, carry, join, _step, AXIS, REVERSE), *steps)
