"""Functions that kernels call on whole tiles: reductions, scans, sorts and dots."""

import triton
import triton.language as tl

from ._combining import HIGHEST, maximum, minimum, multiply

FEW_RANKS = tl.constexpr(16)
WARP = tl.constexpr(32)


@triton.jit
def largest(x: tl.tensor, AXIS: tl.constexpr) -> tl.tensor:
    return tl.reduce(x, AXIS, maximum)


@triton.jit
def smallest(x: tl.tensor, AXIS: tl.constexpr) -> tl.tensor:
    return tl.reduce(x, AXIS, minimum)


@triton.jit
def product(x: tl.tensor, AXIS: tl.constexpr) -> tl.tensor:
    return tl.reduce(x, AXIS, multiply)


@triton.jit
def some(x: tl.tensor, AXIS: tl.constexpr) -> tl.tensor:
    return tl.max(x.to(tl.int32), AXIS) != 0


@triton.jit
def every(x: tl.tensor, AXIS: tl.constexpr) -> tl.tensor:
    return tl.min(x.to(tl.int32), AXIS) != 0


@triton.jit
def sum_in_threads(x: tl.tensor) -> tl.tensor:
    """Four sums for each row. In a dot's result, each is of the elements that one thread holds."""
    return tl.sum(tl.sum(tl.reshape(x, (x.shape[0], x.shape[1] // 8, 4, 2)), 3), 1)


@triton.jit
def repeat(x: tl.tensor, COUNT: tl.constexpr) -> tl.tensor:
    """Each element 2, 4 or 8 times in a row, along the last axis."""
    for level in tl.static_range(3):
        if COUNT > 1 << level:
            x = tl.interleave(x, x)
    return x


@triton.jit
def detach(x: tl.tensor) -> tl.tensor:
    """The same matrix. Triton passes a load's layout on through most operations, but not through a new axis."""
    return tl.reshape(x[None, :, :], x.shape)


@triton.jit
def scattered(places: tl.tensor) -> tl.tensor:
    """The same places, with threads along the last axis. Where no axis is contiguous, Triton 3.6 takes the first.

    Runs of two with no alignment allow no wider access. The hint needs an operation that Triton cannot make a scalar.
    """
    RANK: tl.constexpr = len(places.shape)
    if RANK <= 3 and places.shape[RANK - 1] > 1:
        places += tl.arange(0, places.shape[RANK - 1]) >> 30
        if RANK == 2:
            places = tl.max_contiguous(tl.multiple_of(places, (1, 1)), (1, 2))
        else:
            places = tl.max_contiguous(tl.multiple_of(places, (1, 1, 1)), (1, 1, 2))
    return places


@triton.jit
def _in_order(x: tl.tensor, like: tl.tensor) -> tl.tensor:
    return tl.reshape(tl.broadcast(x, like)[0], (like.numel,))


@triton.jit
def load_in_order(places: tl.tensor, mask: tl.tensor = None, other: tl.constexpr = None) -> tl.tensor:
    """A load in which neighbouring threads take neighbouring lanes, whatever the layout of the tiles around it."""
    if mask is not None:
        mask = _in_order(mask, places)
    return tl.reshape(tl.load(_in_order(places, places), mask, other), places.shape)


@triton.jit
def store_in_order(places: tl.tensor, values: tl.tensor, mask: tl.tensor = None) -> None:
    if mask is not None:
        mask = _in_order(mask, places)
    tl.store(_in_order(places, places), _in_order(values, places), mask)


@triton.jit
def zero_unless(live: tl.tensor, x: tl.tensor) -> tl.tensor:
    return tl.where(live, x, tl.full((), 0, tl.float32).to(x.dtype))


@triton.jit
def _is_end(x: tl.tensor, AXIS: tl.constexpr, FIRST: tl.constexpr) -> tl.tensor:
    """Whether each lane is the first along the axis, or else the last."""
    found = tl.arange(0, x.shape[AXIS]) == (0 if FIRST else x.shape[AXIS] - 1)
    for other in tl.static_range(len(x.shape)):
        if other != AXIS:
            found = tl.expand_dims(found, other)
    return found


@triton.jit
def last_lane(x: tl.tensor, AXIS: tl.constexpr, REVERSE: tl.constexpr) -> tl.tensor:
    """The lane at which a scan ends. It is summed as an integer, which keeps its bits and lets the zeros fold away."""
    if x.dtype.is_floating():
        bits = x.to(tl.int32 if x.dtype == tl.float32 else tl.int64, bitcast=True)
        last = tl.sum(tl.where(_is_end(x, AXIS, REVERSE), bits, 0), AXIS).to(x.dtype, bitcast=True)
    else:
        last = tl.sum(tl.where(_is_end(x, AXIS, REVERSE), x, 0), AXIS).to(x.dtype)
    return last


@triton.jit
def _then(factor: tl.tensor, term: tl.tensor, next_factor: tl.tensor, next_term: tl.tensor) -> tl.tensor:
    """A product of factors stops short of infinity, so that a state of 0 stays 0 however fast it would grow."""
    LIMIT: tl.constexpr = 3e38 if factor.dtype == tl.float32 else 1e308
    both = minimum(maximum(factor * next_factor, tl.full((), -LIMIT, factor.dtype)), tl.full((), LIMIT, factor.dtype))
    return both, term * next_factor + next_term


@triton.jit
def _then_or_restart(
    factor: tl.tensor,
    term: tl.tensor,
    cut: tl.tensor,
    next_factor: tl.tensor,
    next_term: tl.tensor,
    next_cut: tl.tensor,
) -> tl.tensor:
    both, joined = _then(factor, term, next_factor, next_term)
    return both, tl.where(next_cut, next_term, joined), cut | next_cut


@triton.jit
def _steps_first(x: tl.tensor, AXIS: tl.constexpr, REVERSE: tl.constexpr) -> tl.tensor:
    """The tile with three axes, and the steps rising along the first. Triton spreads threads over that one last."""
    if len(x.shape) == 2:
        x = (tl.trans(x) if AXIS == 1 else x)[:, None, :]
    elif AXIS == 2:
        x = tl.permute(x, (2, 1, 0))
    return tl.flip(x, 0) if REVERSE else x


@triton.jit
def _steps_back(x: tl.tensor, RANK: tl.constexpr, AXIS: tl.constexpr, REVERSE: tl.constexpr) -> tl.tensor:
    if REVERSE:
        x = tl.flip(x, 0)
    if RANK == 2:
        x = tl.reshape(x, (x.shape[0], x.shape[2]))
        if AXIS == 1:
            x = tl.trans(x)
    elif AXIS == 2:
        x = tl.permute(x, (2, 1, 0))
    return x


@triton.jit
def _linear_scan(
    factors: tl.tensor,
    terms: tl.tensor,
    carry: tl.tensor,
    AXIS: tl.constexpr,
    REVERSE: tl.constexpr,
    restarts: tl.tensor,
) -> tl.tensor:
    first = _is_end(terms, AXIS, not REVERSE)
    if restarts is None:
        terms = tl.where(first, factors * carry + terms, terms)
        running = tl.associative_scan((factors, terms), AXIS, _then, REVERSE)[1]
    else:
        terms = tl.where(first & ~restarts, factors * carry + terms, terms)
        running = tl.associative_scan((factors, terms, restarts), AXIS, _then_or_restart, REVERSE)[1]
    return running


@triton.jit
def linear_scan(
    factors: tl.tensor,
    terms: tl.tensor,
    carry: tl.tensor,
    AXIS: tl.constexpr,
    REVERSE: tl.constexpr,
    restarts: tl.tensor = None,
) -> tl.tensor:
    """Each lane is its factor times the lane before, plus its term. `carry` comes before the first.

    Where there is a chain for each thread of a warp, each thread runs its own, step by step.
    """
    RANK: tl.constexpr = len(terms.shape)
    if terms.numel // terms.shape[AXIS] < WARP:
        running = _linear_scan(factors, terms, carry, AXIS, REVERSE, restarts)
    else:
        factors, terms = _steps_first(factors, AXIS, REVERSE), _steps_first(terms, AXIS, REVERSE)
        if restarts is not None:
            restarts = _steps_first(restarts.to(tl.int32), AXIS, REVERSE) != 0
        running = _linear_scan(factors, terms, _steps_first(carry, AXIS, False), 0, False, restarts)
        running = _steps_back(running, RANK, AXIS, REVERSE)
    return running


@triton.jit
def _least_few(keys: tl.tensor, RANKS: tl.constexpr) -> tl.tensor:
    """The lanes of each row's least integers, one by one. A warp finds a 32-bit minimum in one instruction."""
    COUNT: tl.constexpr = keys.shape[1]
    TAKEN: tl.constexpr = HIGHEST if keys.dtype == tl.int64 else 2**31 - 1
    ranks = tl.arange(0, RANKS)[None, :]
    found = tl.zeros((keys.shape[0], RANKS), tl.int32)
    left = tl.broadcast_to(tl.arange(0, COUNT)[None, :], keys.shape)
    for rank in tl.static_range(RANKS):
        lane = tl.min(tl.where(keys == tl.min(keys, 1)[:, None], left, COUNT), 1)[:, None]
        found = tl.where(ranks == rank, lane, found)
        keys, left = tl.where(left == lane, TAKEN, keys), tl.where(left == lane, COUNT, left)
    return found


@triton.jit
def _least_keys(keys: tl.tensor, RANKS: tl.constexpr) -> tl.tensor:
    """The low words of each row's least keys, in order. The keys differ, and their low words are lane numbers."""
    least = ~tl.topk(~keys, RANKS) if RANKS < keys.shape[1] else tl.sort(keys)
    return least.to(tl.int32) & 0x7FFFFFFF


@triton.jit
def smallest_lanes(keys: tl.tensor, RANKS: tl.constexpr, NARROW: tl.constexpr) -> tl.tensor:
    """For each row along the last axis, the lanes of its least keys, in order; of equal keys the first."""
    COUNT: tl.constexpr = keys.shape[len(keys.shape) - 1]
    rows = tl.reshape(keys, (keys.numel // COUNT, COUNT)).to(tl.int64)
    lanes = tl.arange(0, COUNT)[None, :]
    if RANKS <= FEW_RANKS:
        found = _least_few(rows.to(tl.int32) if NARROW else rows, RANKS)
    elif NARROW:
        found = _least_keys(rows << 31 | lanes, RANKS)
    else:  # two stable sorts: by the low word, then by the high one
        by_low = _least_keys((rows & 0xFFFFFFFF) << 31 | lanes, COUNT)
        by_high = _least_keys(tl.gather(rows >> 32, by_low, 1) << 31 | lanes, RANKS)
        found = tl.gather(by_low, by_high, 1)
    return found


@triton.jit
def dot(left: tl.tensor, right: tl.tensor, total: tl.tensor) -> tl.tensor:
    """`total` plus a product of operands that are not 16-bit or 32-bit floats."""
    DEPTH: tl.constexpr = left.shape[1]
    if left.dtype.is_fp8() and DEPTH >= 32:
        # The matrix unit adds 8-bit products with few digits, so its sums go to `f32` after at most 128.
        total = tl.dot(left, right, total, max_num_imprecise_acc=DEPTH if DEPTH < 128 else 128)
    elif left.dtype == tl.int8 and DEPTH >= 32:
        if total.dtype == tl.int32:
            total = tl.dot(left, right, total, out_dtype=tl.int32)
        else:
            total += tl.dot(left, right).to(total.dtype)
    else:
        total += tl.sum(left.to(total.dtype)[:, :, None] * right.to(total.dtype)[None, :, :], 1)
    return total
