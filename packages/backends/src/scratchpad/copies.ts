/** Moves tiles between tensors and local memory, and converts their elements there. */

import { type Access, type Axis, type Statement, slope, type Variable, valuesOfAccess } from "@einkorn/compiler";
import { DTYPES, type DType } from "@einkorn/spec";
import { apply, convert, type Expression, integer, least, minus, offset, plus, times } from "../cpu/code.ts";
import { read, Scalars } from "../cpu/scalars.ts";
import { found, type Tile } from "../cpu/scope.ts";
import type { Block } from "./block.ts";
import { type Box, boxOf } from "./boxes.ts";
import type { VectorForm } from "./instructions.ts";

interface Copy {
  readonly tensor: Expression;
  readonly tile: Expression;
  readonly length: Expression;
  readonly rows: Expression;
  readonly tensorStride: Expression;
  readonly tileStride: Expression;
}

/** Runs `write` on each copy of an access, cut to the lanes that may touch memory. */
function forEachCopy(block: Block, access: Access, tile: Tile, box: Box, write: (at: Block, copy: Copy) => void): void {
  const { shape, strides } = found(block.scope.frame.buffers, access.buffer.name);
  const inBox = [box.rows, box.run].filter((axis) => axis !== undefined);
  block.forEachLane(box.outer, (lane) => {
    const { scope } = lane;
    const scalars = new Scalars(scope, valuesOfAccess(access));
    const isSteady = ({ axes }: { axes: readonly Axis[] }): boolean => !inBox.some((axis) => axes.includes(axis));
    const clip = (axis: Axis | undefined): { first: Expression; length: Expression } => {
      if (!axis) return { first: integer(0), length: integer(1) };
      let [first, stop] = [integer(0), scope.placement(axis).count];
      access.indices.forEach((index, at) => {
        if (!access.checked[at] || !index.axes.includes(axis)) return;
        const start = scalars.held(index);
        // An index that has the axis but does not move along it lets all lanes through, or none.
        if (slope(index, axis) === 0n)
          stop = apply("when", "i64", apply("inside", "bool", start, shape[at]), stop, integer(0));
        else
          [first, stop] = [
            apply("max", "i64", first, apply("neg", "i64", start)),
            least(stop, minus(shape[at], start)),
          ];
      });
      first = scope.hold(
        `${axis.name}_first`,
        first.kind === "apply" ? least(first, scope.placement(axis).count) : first,
      );
      return { first, length: minus(stop.kind === "apply" ? apply("max", "i64", stop, first) : stop, first) };
    };
    const [rows, run] = [clip(box.rows), clip(box.run)];
    const steps = access.indices.map((index, at) =>
      times(integer((box.rows && slope(index, box.rows)) || 0), strides[at]),
    );
    const tensorStride = steps.reduce(plus, integer(0));
    const tileStride = lane.countOf(box.run ? [box.run] : []);
    const skipped = (stride: Expression): Expression => plus(times(rows.first, stride), run.first);
    const allowed = scalars.allowed(access, isSteady);
    const tensor = offset(scalars.address(access), skipped(tensorStride));
    const copy = {
      tensor,
      tile: offset(scope.elementOf(tile), skipped(tileStride)),
      length: run.length,
      rows: rows.length,
    };
    scope.when(allowed, (inner) => write(lane.within(inner), { ...copy, tensorStride, tileStride }));
  });
}

/** Fills a tile that has the tensor's own type. With `ahead`, the copies only start. */
export function fetch(block: Block, access: Access, raw: Tile, ahead: boolean): void {
  if (access.mask || access.checked.includes(true)) {
    const bytes = times(block.paddedCountOf(raw.axes), integer(DTYPES[raw.dtype].bytes));
    block.routine("fill", convert("*i8", raw.pointer), integer(0), bytes);
    if (ahead) block.routine("settle");
  }
  forEachCopy(block, access, raw, boxOf(access, raw.axes, block.lowering.isDense), (lane, copy) => {
    const { tile, tensor, length, rows, tileStride, tensorStride } = copy;
    lane.routine(ahead ? "prefetch" : "fetch", tile, tensor, length, rows, tileStride, tensorStride);
  });
}

function convertTile(block: Block, result: Tile, source: Tile, form: VectorForm | undefined): void {
  if (form) {
    block.vector(form, result, [source.pointer]);
    return;
  }
  block.scope.repeat("element", block.countOf(result.axes), 1, (inner, at) =>
    inner.add({
      kind: "effect",
      op: "write",
      operands: [offset(result.pointer, at), read(offset(source.pointer, at))],
    }),
  );
}

/** Declares a variable that copies fill, or have filled already in `fetched`. */
export function load(block: Block, target: Variable, access: Access, fetched?: Tile): void {
  const { dtype } = access.buffer;
  const asStored = block.dtypeOf(target) === dtype;
  if (fetched && asStored) {
    block.scope.frame.homes.set(target, fetched);
    return;
  }
  const tile = block.allocate(target);
  const raw = fetched ?? (asStored ? tile : block.spareTile(dtype, target.axes));
  if (!fetched) fetch(block, access, raw, false);
  if (!asStored)
    convertTile(
      block,
      tile,
      raw,
      DTYPES[tile.dtype].bytes === 4 ? block.lowering.instructions.widens[dtype] : undefined,
    );
}

function asStored(block: Block, tile: Tile, dtype: DType): Tile {
  if (tile.dtype === dtype) return tile;
  const raw = block.spareTile(dtype, tile.axes);
  convertTile(
    block,
    raw,
    tile,
    DTYPES[tile.dtype].bytes === 4 ? block.lowering.instructions.narrows[dtype] : undefined,
  );
  return raw;
}

/** Sets elements of a tensor from a tile, or adds to them. */
export function store(block: Block, { access, op, value, axes }: Statement & { kind: "store" }): void {
  const { lowering } = block;
  let tile = block.tileOf(value);
  if (!tile) {
    tile = block.spareTile(access.buffer.dtype, []);
    block.scope.add({ kind: "effect", op: "write", operands: [tile.pointer, block.scalar(value)] });
  }
  const raw = asStored(block, tile, access.buffer.dtype);
  const box = boxOf(access, axes, lowering.isDense);
  if (op === "set") {
    forEachCopy(block, access, raw, box, (lane, { tensor, tile, length, rows, tensorStride, tileStride }) =>
      lane.routine("put", tensor, tile, length, rows, tensorStride, tileStride),
    );
    return;
  }
  if (lowering.sharing === "none") lowering.sharing = "atomic";
  const rowByRow = { outer: axes.filter((axis) => axis !== box.run), run: box.run };
  forEachCopy(block, access, raw, rowByRow, (lane, { tensor, tile, length }) =>
    lane.routine("add", tensor, tile, length),
  );
}
