"""How kernels reach memory: by an offset for each lane, or by rectangles, which the copy engine may move."""

from typing import Any

import cuda.tile as ct

from ._language import Tile

Array = Any
RELAXED = ct.MemoryOrder.RELAXED


@ct.function
def follow_previous_kernel(CHAINED: bool) -> None:
    """A kernel is launched early, and waits here until the one before it on the stream has finished."""
    if CHAINED:
        ct.grid_dependency_control_wait()
        ct.grid_dependency_control_launch_dependents()


@ct.function
def known_multiples(numbers: tuple[Tile, ...], MULTIPLES: tuple[int, ...]) -> tuple[Tile, ...]:
    known: tuple[Tile, ...] = ()
    for at in ct.static_iter(range(len(numbers))):
        known = known + (ct.assume_divisible_by(numbers[at], MULTIPLES[at]) if MULTIPLES[at] > 1 else numbers[at],)
    return known


@ct.function
def load(tensor: Array, offsets: Tile, mask: Tile = None) -> Tile:
    return tensor.get_raw_memory().load_offset(offsets, mask=mask, padding_value=ct.zeros((), tensor.dtype))


@ct.function
def store(tensor: Array, offsets: Tile, x: Tile, mask: Tile = None) -> None:
    tensor.get_raw_memory().store_offset(offsets, x, mask=mask)


@ct.function
def atomic_add(tensor: Array, offsets: Tile, x: Tile, mask: Tile = None) -> None:
    tensor.get_raw_memory().atomic_add_offset(offsets, x, mask=mask, memory_order=RELAXED)


@ct.function
def _swap_if_beyond(memory: Any, offsets: Tile, x: Tile, mask: Tile, LARGER: bool) -> None:
    """cuTile has no atomic maximum of floats, so a lane swaps its value in if that beats what is there."""
    BITS = ct.int32 if x.dtype == ct.float32 else ct.int64
    seen = memory.load_offset(offsets, mask=mask)
    waiting = ct.full(seen.shape, True, ct.bool_) & (True if mask is None else mask)
    while ct.max(waiting.astype(ct.int32)) != 0:
        waiting = waiting & (seen == seen) & ~((x <= seen) if LARGER else (x >= seen))
        found = memory.atomic_cas_offset(offsets, seen, x, mask=waiting, memory_order=RELAXED)
        waiting = waiting & (ct.bitcast(found, BITS) != ct.bitcast(seen, BITS))
        seen = found


@ct.function
def atomic_max(tensor: Array, offsets: Tile, x: Tile, mask: Tile = None) -> None:
    if x.dtype == ct.float32 or x.dtype == ct.float64:
        _swap_if_beyond(tensor.get_raw_memory(), offsets, x, mask, True)
    else:
        tensor.get_raw_memory().atomic_max_offset(offsets, x, mask=mask, memory_order=RELAXED)


@ct.function
def atomic_min(tensor: Array, offsets: Tile, x: Tile, mask: Tile = None) -> None:
    if x.dtype == ct.float32 or x.dtype == ct.float64:
        _swap_if_beyond(tensor.get_raw_memory(), offsets, x, mask, False)
    else:
        tensor.get_raw_memory().atomic_min_offset(offsets, x, mask=mask, memory_order=RELAXED)


Side = tuple[Tile, Tile, Tile, int]
"""The start, the stop, the stride and the block."""

Walk = tuple[bool, int, int, int, bool]
"""Whether a box's array is transposed; the elements between its planes; what divides the first row and the first
column of each tile; and whether the rows must be cut at their stop."""


@ct.function
def _lanes(offset: Tile, rows: Side, columns: Side) -> tuple[Tile, Tile]:
    """The offset of each lane, and whether it is before both stops."""
    row = (rows[0] + ct.arange(rows[3], dtype=ct.int32))[:, None]
    column = (columns[0] + ct.arange(columns[3], dtype=ct.int32))[None, :]
    return offset + row * rows[2] + column * columns[2], (row < rows[1]) & (column < columns[1])


@ct.function
def _window(box: Array, WALK: Walk, offset: Tile, rows: Side, columns: Side) -> tuple[Any, tuple[Tile, ...]]:
    """A view of the box's array, and the tile's index in it. A tile with no rows is put past the end."""
    _, PLANE, ROW_STEP, COLUMN_STEP, CUT = WALK
    row = ct.astype(rows[0], ct.int32) // ROW_STEP
    if CUT:
        stop = ct.maximum(ct.minimum(ct.astype(rows[1], ct.int32), box.shape[1]), 1)
        row = ct.where(rows[0] < rows[1], row, ct.cdiv(stop, ROW_STEP))
        box = box.slice(1, 0, stop)
    steps = (1, ROW_STEP, COLUMN_STEP)
    view = box.tiled_view((1, rows[3], columns[3]), padding_mode=ct.PaddingMode.ZERO, traversal_steps=steps)
    return view, (ct.astype(offset // PLANE, ct.int32), row, ct.astype(columns[0], ct.int32) // COLUMN_STEP)


@ct.function
def load_box(tensor: Array, box: Array, WALK: Walk, offset: Tile, *sides: Tile) -> Tile:
    """`sides` holds the `Side` of the rows, then that of the columns. Lanes past either stop read as 0."""
    rows, columns = sides[:4], sides[4:]
    if box is None:
        return load(tensor, *_lanes(offset, rows, columns))
    if WALK[0]:
        rows, columns = columns, rows
    view, index = _window(box, WALK, offset, rows, columns)
    tile = ct.reshape(view.load(index), (rows[3], columns[3]))
    return ct.transpose(tile) if WALK[0] else tile


@ct.function
def store_box(tile: Tile, tensor: Array, box: Array, WALK: Walk, offset: Tile, *sides: Tile) -> None:
    rows, columns = sides[:4], sides[4:]
    if box is None:
        offsets, live = _lanes(offset, rows, columns)
        store(tensor, offsets, tile, live)
    else:
        view, index = _window(box, WALK, offset, rows, columns)
        view.store(index, tile[None, :, :])
