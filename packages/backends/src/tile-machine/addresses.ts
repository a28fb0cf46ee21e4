/** Prints where an access lies in its buffer, and which of its lanes touch memory. */

import type { Access } from "@einkorn/compiler";
import { atom, infix, wrapped } from "../python/expression.ts";
import { type Box, type BoxSide, boxOf } from "./boxes.ts";
import { rereadBuffers, type StatementOf } from "./facts.ts";
import type { Tile } from "./scope.ts";
import { tile, ZERO } from "./tiles.ts";
import type { ValuePrinter } from "./values.ts";

export interface Address {
  /** For each index but a literal 0, its product with its stride. */
  readonly terms: readonly Tile[];
  readonly conditions: readonly Tile[];
}

export function addressOf(access: Access, dimensions: readonly number[], values: ValuePrinter): Address {
  const { joined } = values.scope.tiles;
  const { strides } = values.scope.buffer(access.buffer);
  const terms: Tile[] = [];
  const conditions: Tile[] = [];
  for (const at of dimensions) {
    let index = values.print(access.indices[at]);
    if (access.checked[at]) {
      index = values.named(index, `${access.buffer.name}_index`);
      conditions.push(joined(index, ">=", ZERO), joined(index, "<", values.print(access.buffer.shape[at])));
    }
    if (index.text !== "0") terms.push(tile(infix(index, "*", atom(strides[at])), index.axes));
  }
  if (access.mask) conditions.push(values.print(access.mask));
  return { terms: terms.toSorted((a, b) => a.axes.length - b.axes.length), conditions };
}

function copyableBox(access: Access, { scope }: ValuePrinter): Box | undefined {
  // The copy engine is not ordered with a program's other accesses.
  const allowed = scope.options.tensorCopy && !rereadBuffers(scope.facts.statements).has(access.buffer);
  return allowed ? boxOf(access, scope) : undefined;
}

/** The box of a load that the copy engine should move. */
function loadedBox(access: Access, values: ValuePrinter): Box | undefined {
  return values.scope.facts.dotOperands.has(access) ? copyableBox(access, values) : undefined;
}

/** The box of a store that the copy engine should move. */
function storedBox({ access, axes, op }: StatementOf<"store">, values: ValuePrinter): Box | undefined {
  const { scope } = values;
  // Inside a loop a box holds shared memory of its own throughout, which pays only if the turns overlap.
  const waits = [...scope.definitions.values()].some((outer) => outer.kind === "loop" && !outer.overlap);
  const suits = op === "set" && axes.length === 2 && scope.facts.hasDots && !waits;
  return suits ? copyableBox(access, values) : undefined;
}

/** The arguments that `ek.load_box` and `ek.store_box` share. */
function boxArguments(access: Access, box: Box, isStore: boolean, values: ValuePrinter): string[] {
  const { scope } = values;
  const { combined, common, conjunction, joined } = scope.tiles;
  const { buffer } = access;
  const { name, strides } = scope.buffer(buffer);
  const scalars = [...access.indices.keys()].filter((at) => access.indices[at].axes.length === 0);
  const { terms, conditions } = addressOf(access, scalars, values);
  const offset = terms.length > 0 ? terms.reduce((total, term) => joined(total, "+", term)) : ZERO;
  const side = ({ axis, dimension, shifts }: BoxSide, guard?: Tile): string[] => {
    const placed = scope.placed(axis);
    const shifted = (position: Tile): Tile => shifts.reduce((sum, by) => joined(sum, "+", values.print(by)), position);
    const [start, stop] = [shifted(placed.start), shifted(placed.stop)];
    const end = guard ? combined([guard, stop, start], (...codes) => common("where", ...codes)) : stop;
    return [start.text, end.text, strides[dimension], values.print(axis.block).text];
  };
  const parameter = scope.names.fresh(`${buffer.name}_box`);
  const transposed = scope.names.fresh(`${parameter}_${scope.dialect.spelling.boxConstant}`);
  scope.boxes.push({ name: parameter, transposed, buffer, box, isStore });
  return [name, parameter, transposed, offset.text, ...side(box.rows, conjunction(conditions)), ...side(box.columns)];
}

/** Prints the load as a box, if it should be one. */
export function printBoxLoad(access: Access, values: ValuePrinter): Tile | undefined {
  const box = loadedBox(access, values);
  if (!box) return undefined;
  const { name, dtype } = access.buffer;
  const loaded = values.scope.assignCall(`${name}_tile`, "ek.load_box", boxArguments(access, box, false, values));
  return { ...tile(loaded, [box.rows.axis, box.columns.axis]), stored: dtype };
}

/** Prints the store of the narrowed `element` as a box, if it should be one, and says whether it did. */
export function printBoxStore(statement: StatementOf<"store">, element: Tile, values: ValuePrinter): boolean {
  const box = storedBox(statement, values);
  if (!box) return false;
  const whole = values.spread(element, [box.rows.axis, box.columns.axis], statement.value.type);
  const args = [whole.text, ...boxArguments(statement.access, box, true, values)];
  values.scope.lines.push(...wrapped("ek.store_box(", args, ")"));
  return true;
}
