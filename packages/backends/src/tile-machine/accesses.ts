/** Prints loads and stores: as boxes where they serve a dot, and lane by lane otherwise. */

import { type Access, type Axis, axesOfAccess, unionOfAxes, type Value } from "@einkorn/compiler";
import { atom, type Code, call, infix, operand, wrapped } from "../python/expression.ts";
import { addressOf, printBoxLoad, printBoxStore } from "./addresses.ts";
import type { Lanes } from "./dialect.ts";
import type { StatementOf } from "./facts.ts";
import { type Repeat, repeatOf } from "./repeats.ts";
import type { Tile } from "./scope.ts";
import { tile, ZERO } from "./tiles.ts";
import type { ValuePrinter } from "./values.ts";

/** `terms` add up to each lane's offset. */
function lanesOf(
  access: Access,
  axes: readonly Axis[],
  terms: readonly Tile[],
  conditions: readonly Tile[],
  values: ValuePrinter,
): Lanes {
  const { scope } = values;
  const { aligned, common, conjunction, typed } = scope.tiles;
  const buffer = scope.buffer(access.buffer).name;
  const parts: Code[] = [
    ...(scope.dialect.hasPointers ? [atom(buffer)] : []),
    ...terms.map((term) => aligned(term, axes)),
  ];
  const sum = parts.length > 0 ? parts.reduce((total, part) => infix(total, "+", part)) : ZERO;
  const covered = unionOfAxes(...terms.map((term) => term.axes)).length === axes.length;
  const places = covered ? sum : common("broadcast_to", sum, values.shape(axes));
  const mask = conjunction(conditions);
  return { buffer, places: places.text, mask: mask ? [`mask=${aligned(typed(mask, "bool"), axes).text}`] : [] };
}

function everyLane(access: Access, axes: readonly Axis[], values: ValuePrinter): Lanes {
  const { terms, conditions } = addressOf(access, [...access.indices.keys()], values);
  const lives = axes.flatMap((axis) => values.scope.placed(axis).live ?? []);
  return lanesOf(access, axes, terms, [...lives, ...conditions], values);
}

/** Loads each element once, in a tile that is `count` times narrower, and repeats it. */
function repeatedLoad(access: Access, { axis, count, outer, inner }: Repeat, values: ValuePrinter): Tile {
  const { scope } = values;
  const { combined, joined } = scope.tiles;
  const { strides } = scope.buffer(access.buffer);
  const last = access.indices.length - 1;
  const { start, stop, live } = scope.placed(axis);
  const others = axesOfAccess(access).filter((other) => other !== axis);
  const axes = [...others, axis];
  const sum = (first: Tile, parts: readonly Value[]): Tile =>
    parts.reduce((total, part) => joined(total, "+", values.print(part)), first);
  const times: Tile = { ...ZERO, text: String(count) };
  const offsets = tile(scope.dialect.spelling.offsets(joined(values.print(axis.block), "//", times)), [axis]);
  const first = sum(joined(sum(values.print(inner[0]), inner.slice(1)), "//", times), outer);
  const index = scope.assign(`${access.buffer.name}_index`, joined(first, "+", offsets));
  const { terms, conditions } = addressOf(access, [...access.indices.keys()].slice(0, last), values);
  const steps = [...terms, tile(infix(index, "*", atom(strides[last])), index.axes)];
  // The buffer's length, unlike the stop over `count`, is known to be a multiple of a vector.
  const inside = [joined(start, "<", stop), joined(index, "<", values.print(access.buffer.shape[last]))];
  const lives = others.flatMap((other) => scope.placed(other).live ?? []);
  const [callee, ...args] = scope.dialect.load(
    access,
    lanesOf(access, axes, steps, [...lives, ...conditions, ...inside], values),
  );
  const narrow = scope.assignCall(`${access.buffer.name}_once`, callee, args);
  const whole = tile(call("ek.repeat", narrow, times), axes);
  return live ? combined([live, whole], (mask, loaded) => call("ek.zero_unless", mask, loaded)) : whole;
}

export function printLoad(access: Access, values: ValuePrinter): Tile {
  const { scope } = values;
  const { name, dtype } = access.buffer;
  const { aligned } = scope.tiles;
  const whole = printBoxLoad(access, values);
  if (whole) return whole;
  const axes = axesOfAccess(access);
  const [callee, ...args] = scope.dialect.load(access, everyLane(access, axes, values));
  const hint = `${name}_${axes.length > 0 ? "tile" : "value"}`;
  const repeat = repeatOf(access, scope, scope.facts);
  if (repeat) {
    const loaded = scope.names.fresh(hint);
    const tests = new Set(repeat.multiples.map((value) => `${operand(values.print(value))} % ${repeat.count} == 0`));
    const inRuns = (): unknown =>
      scope.lines.push(`${loaded} = ${aligned(repeatedLoad(access, repeat, values), axes).text}`);
    scope.nest(`if ${[...tests].join(" and ")}:`, () => values.apart(inRuns));
    scope.nest("else:", () => scope.lines.push(...wrapped(`${loaded} = ${callee}(`, args, ")")));
    return { ...tile(atom(loaded), axes), stored: dtype };
  }
  return { ...tile(scope.assignCall(hint, callee, args), axes), stored: dtype };
}

export function printStore(statement: StatementOf<"store">, values: ValuePrinter): void {
  const { access, axes, value } = statement;
  const { scope } = values;
  const element = values.narrowed(value, access.buffer.dtype);
  if (printBoxStore(statement, element, values)) return;
  const lanes = everyLane(access, axes, values);
  const [callee, ...args] = scope.dialect.store(statement, lanes, scope.tiles.aligned(element, axes));
  scope.lines.push(...wrapped(`${callee}(`, args, ")"));
}
