/** Prints loads and stores: as boxes where they serve a dot, and through a pointer for each lane otherwise. */

import { type Access, type Axis, axesOfAccess, unionOfAxes, type Value } from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import { atom, call, infix, operand, wrapped } from "../python/expression.ts";
import { type Box, type BoxSide, boxOf } from "../tile-machine/boxes.ts";
import { rereadBuffers, type StatementOf } from "../tile-machine/facts.ts";
import { type Repeat, repeatOf } from "../tile-machine/repeats.ts";
import type { Tile } from "./scope.ts";
import { ATOMICS, EVICTION_POLICIES } from "./spelling.ts";
import { aligned, combined, conjunction, joined, tile, typed } from "./tiles.ts";
import type { ValuePrinter } from "./values.ts";

const ZERO: Tile = { ...atom("0"), axes: [], constant: true };

interface Address {
  /** For each index but a literal 0, its product with its stride. */
  readonly terms: readonly Tile[];
  readonly conditions: readonly Tile[];
}

function addressOf(access: Access, dimensions: readonly number[], values: ValuePrinter): Address {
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

/** The pointers, which have all the axes, and the mask as a keyword argument if one is needed. */
function pointerArguments(access: Access, axes: readonly Axis[], values: ValuePrinter): [string, ...string[]] {
  const { terms, conditions } = addressOf(access, [...access.indices.keys()], values);
  const base = tile(atom(values.scope.buffer(access.buffer).name), []);
  const sum = terms.reduce<Tile>((total, term) => tile(infix(total, "+", aligned(term, axes)), []), base);
  const covered = unionOfAxes(...terms.map((term) => term.axes)).length === axes.length;
  const pointers = covered ? sum : call("tl.broadcast_to", sum, values.shape(axes));
  const mask = conjunction([...axes.flatMap((axis) => values.scope.placed(axis).live ?? []), ...conditions]);
  return mask ? [pointers.text, `mask=${aligned(typed(mask, "bool"), axes).text}`] : [pointers.text];
}

function copyableBox(access: Access, values: ValuePrinter): Box | undefined {
  const { scope } = values;
  // The copy engine is not ordered with a program's other accesses.
  const allowed = scope.options.tensorCopy && !rereadBuffers(scope.facts.statements).has(access.buffer);
  return allowed ? boxOf(access, scope) : undefined;
}

/** The arguments that `ek.load_box` and `ek.store_box` share. */
function boxArguments(access: Access, box: Box, isStore: boolean, values: ValuePrinter): string[] {
  const { scope } = values;
  const { buffer } = access;
  const { name, strides } = scope.buffer(buffer);
  const scalars = [...access.indices.keys()].filter((at) => access.indices[at].axes.length === 0);
  const { terms, conditions } = addressOf(access, scalars, values);
  const offset = terms.length > 0 ? terms.reduce((total, term) => joined(total, "+", term)) : ZERO;
  const side = ({ axis, dimension, shifts }: BoxSide, guard?: Tile): string[] => {
    const placed = scope.placed(axis);
    const shifted = (position: Tile): Tile => shifts.reduce((sum, by) => joined(sum, "+", values.print(by)), position);
    const [start, stop] = [shifted(placed.start), shifted(placed.stop)];
    const end = guard ? combined([guard, stop, start], (...codes) => call("tl.where", ...codes)) : stop;
    return [start.text, end.text, strides[dimension], values.print(axis.block).text];
  };
  const parameter = scope.names.fresh(`${buffer.name}_box`);
  const transposed = scope.names.fresh(`${parameter}_transposed`);
  scope.boxes.push({ name: parameter, transposed, buffer, box, isStore });
  return [name, parameter, transposed, offset.text, ...side(box.rows, conjunction(conditions)), ...side(box.columns)];
}

/** Loads each element once, in a tile that is `count` times narrower, and repeats it. */
function repeatedLoad(access: Access, { axis, count, outer, inner }: Repeat, values: ValuePrinter): Tile {
  const { scope } = values;
  const { name, strides } = scope.buffer(access.buffer);
  const last = access.indices.length - 1;
  const { start, stop, live } = scope.placed(axis);
  const others = axesOfAccess(access).filter((other) => other !== axis);
  const axes = [...others, axis];
  const sum = (first: Tile, parts: readonly Value[]): Tile =>
    parts.reduce((total, part) => joined(total, "+", values.print(part)), first);
  const times: Tile = { ...ZERO, text: String(count) };
  const offsets = tile(call("tl.arange", "0", joined(values.print(axis.block), "//", times)), [axis]);
  const first = sum(joined(sum(values.print(inner[0]), inner.slice(1)), "//", times), outer);
  const index = scope.assign(`${access.buffer.name}_index`, joined(first, "+", offsets));
  const { terms, conditions } = addressOf(access, [...access.indices.keys()].slice(0, last), values);
  const steps = [...terms, tile(infix(index, "*", atom(strides[last])), index.axes)];
  const pointers = steps.reduce<Tile>(
    (total, term) => tile(infix(total, "+", aligned(term, axes)), []),
    tile(atom(name), []),
  );
  // The buffer's length, unlike the stop over `count`, is known to be a multiple of a vector.
  const inside = [joined(start, "<", stop), joined(index, "<", values.print(access.buffer.shape[last]))];
  const mask = conjunction([...others.flatMap((other) => scope.placed(other).live ?? []), ...conditions, ...inside]);
  const args = [pointers.text, `mask=${aligned(mask ?? ZERO, axes).text}`, "other=0.0"];
  const narrow = scope.assignCall(`${access.buffer.name}_once`, "tl.load", args);
  const whole = tile(call("ek.repeat", narrow, times), axes);
  return live ? combined([live, whole], (mask, loaded) => call("ek.zero_unless", mask, loaded)) : whole;
}

export function printLoad(access: Access, values: ValuePrinter): Tile {
  const { scope } = values;
  const { name, dtype } = access.buffer;
  const box = scope.facts.dotOperands.has(access) ? copyableBox(access, values) : undefined;
  if (box) {
    const loaded = scope.assignCall(`${name}_tile`, "ek.load_box", boxArguments(access, box, false, values));
    return { ...tile(loaded, [box.rows.axis, box.columns.axis]), stored: dtype };
  }
  const axes = axesOfAccess(access);
  const args = pointerArguments(access, axes, values);
  if (args.length > 1) args.push(DTYPES[dtype].kind === "float" ? "other=0.0" : "other=0");
  if (access.reuse) args.push(`eviction_policy="${EVICTION_POLICIES[access.reuse]}"`);
  const hint = `${name}_${axes.length > 0 ? "tile" : "value"}`;
  const repeat = repeatOf(access, scope, scope.facts);
  if (repeat) {
    const loaded = scope.names.fresh(hint);
    const tests = new Set(repeat.multiples.map((value) => `${operand(values.print(value))} % ${repeat.count} == 0`));
    const inRuns = (): unknown =>
      scope.lines.push(`${loaded} = ${aligned(repeatedLoad(access, repeat, values), axes).text}`);
    scope.nest(`if ${[...tests].join(" and ")}:`, () => values.apart(inRuns));
    scope.nest("else:", () => scope.lines.push(...wrapped(`${loaded} = tl.load(`, args, ")")));
    return { ...tile(atom(loaded), axes), stored: dtype };
  }
  return { ...tile(scope.assignCall(hint, "tl.load", args), axes), stored: dtype };
}

export function printStore({ access, axes, value, op }: StatementOf<"store">, values: ValuePrinter): void {
  const { scope } = values;
  const element = values.narrowed(value, access.buffer.dtype);
  // Inside a loop a box holds shared memory of its own throughout, which pays only if the turns overlap.
  const waits = [...scope.definitions.values()].some((outer) => outer.kind === "loop" && !outer.overlap);
  const suits = op === "set" && axes.length === 2 && scope.facts.hasDots && !waits;
  const box = suits ? copyableBox(access, values) : undefined;
  if (box) {
    const whole = values.spread(element, [box.rows.axis, box.columns.axis], value.type);
    scope.lines.push(...wrapped("ek.store_box(", [whole.text, ...boxArguments(access, box, true, values)], ")"));
    return;
  }
  // Lanes may meet even where programs do not, so every combining store is atomic.
  const callee = op === "set" ? "tl.store" : ATOMICS[op];
  const [pointers, ...options] = pointerArguments(access, axes, values);
  if (access.reuse && op === "set") options.push(`eviction_policy="${EVICTION_POLICIES[access.reuse]}"`);
  scope.lines.push(...wrapped(`${callee}(`, [pointers, aligned(element, axes).text, ...options], ")"));
}
