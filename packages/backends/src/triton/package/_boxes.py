"""Loads and stores a rectangle of a tensor: by the copy engine if there is a descriptor, else through pointers."""

import triton
import triton.language as tl

from ._launch import CLIPPED_ROWS

CLIP = tl.constexpr(CLIPPED_ROWS)


@triton.jit
def _box_corner(
    box: tl.tensor, offset: tl.tensor, start: tl.tensor, stop: tl.tensor, stride: tl.tensor, column: tl.tensor
) -> tl.tensor:
    """The descriptor's coordinates for the rows from `start`. Its axis before the rows steps by 16 bytes.

    With four axes it also clips the rows at `stop`, wherever that lies. They are placed at the very end of an axis
    of length CLIP, so that the engine cuts them off there. The two axes before it move the address back: the
    first has the stride 2^34 - `stride`, and CLIP times that is -CLIP * `stride` in 64 bits.
    """
    VECTOR: tl.constexpr = 128 // box.dtype.primitive_bitwidth
    if len(box.block_shape) == 3:
        return (tl.cast(offset // VECTOR, tl.int32), tl.cast(start, tl.int32), tl.cast(column, tl.int32))
    else:
        count = tl.minimum(tl.maximum(stop - start, 0), box.block_shape[2])
        past_end = tl.cast((offset + (start + count) * stride) // VECTOR, tl.int32)
        return (CLIP, tl.maximum(past_end, 0), -count.to(tl.int32) + CLIP, tl.cast(column, tl.int32))


@triton.jit
def _side(start: tl.tensor, stop: tl.tensor, stride: tl.tensor, BLOCK: tl.constexpr) -> tl.tensor:
    """The offset of each lane, and whether it is before the stop."""
    lanes = start + tl.arange(0, BLOCK)
    return lanes * stride, lanes < stop


@triton.jit
def load_box(
    tensor: tl.tensor,
    box: tl.tensor,
    TRANSPOSED: tl.constexpr,
    offset: tl.tensor,
    row: tl.tensor,
    row_stop: tl.tensor,
    row_stride: tl.tensor,
    ROWS: tl.constexpr,
    column: tl.tensor,
    column_stop: tl.tensor,
    column_stride: tl.tensor,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """Lanes past either stop read as 0. A transposed descriptor has the rows as its last axis."""
    if box is None:
        rows, live_rows = _side(row, row_stop, row_stride, ROWS)
        columns, live_columns = _side(column, column_stop, column_stride, COLUMNS)
        live = live_rows[:, None] & live_columns[None, :]
        tile = tl.load(tensor + offset + rows[:, None] + columns[None, :], live, 0.0)
    elif TRANSPOSED:
        corner = _box_corner(box, offset, column, column_stop, column_stride, row)
        tile = tl.trans(tl.reshape(box.load(corner), (COLUMNS, ROWS)))
    else:
        tile = tl.reshape(box.load(_box_corner(box, offset, row, row_stop, row_stride, column)), (ROWS, COLUMNS))
    return tile


@triton.jit
def store_box(
    tile: tl.tensor,
    tensor: tl.tensor,
    box: tl.tensor,
    TRANSPOSED: tl.constexpr,
    offset: tl.tensor,
    row: tl.tensor,
    row_stop: tl.tensor,
    row_stride: tl.tensor,
    ROWS: tl.constexpr,
    column: tl.tensor,
    column_stop: tl.tensor,
    column_stride: tl.tensor,
    COLUMNS: tl.constexpr,
) -> None:
    """A descriptor for a store is never transposed, and may be half as wide as the tile."""
    if box is None:
        rows, live_rows = _side(row, row_stop, row_stride, ROWS)
        columns, live_columns = _side(column, column_stop, column_stride, COLUMNS)
        tl.store(tensor + offset + rows[:, None] + columns[None, :], tile, live_rows[:, None] & live_columns[None, :])
    elif box.block_shape[len(box.block_shape) - 1] == COLUMNS:
        box.store(_box_corner(box, offset, row, row_stop, row_stride, column), tl.reshape(tile, box.block_shape))
    else:
        halves = tl.split(tl.permute(tl.reshape(tile, (ROWS, 2, COLUMNS // 2)), (0, 2, 1)))
        for half in tl.static_range(2):
            corner = _box_corner(box, offset, row, row_stop, row_stride, column + half * (COLUMNS // 2))
            box.store(corner, tl.reshape(halves[half], box.block_shape))


@triton.jit
def coordinate(x: tl.tensor) -> tl.tensor:
    return tl.cast(x, tl.int32)


@triton.jit
def load_patch(patch: tl.tensor, corner: tl.tensor, SHAPE: tl.constexpr) -> tl.tensor:
    """A box as a matrix whose columns are the last axis. What lies outside the tensor reads as 0."""
    return tl.reshape(patch.load(corner), SHAPE)


@triton.jit
def store_patch(patch: tl.tensor, corner: tl.tensor, tile: tl.tensor) -> None:
    patch.store(corner, tl.reshape(tile, patch.block_shape))
