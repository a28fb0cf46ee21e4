/** Prints loads and stores: as boxes where they serve a dot, and through a pointer for each lane otherwise. */

import { type Access, type Axis, axesOfAccess, type Value } from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import { atom, call, infix, operand, wrapped } from "../python/expression.ts";
import { addressOf, laneArguments, printBoxLoad, printBoxStore } from "../tile-machine/addresses.ts";
import type { StatementOf } from "../tile-machine/facts.ts";
import { type Repeat, repeatOf } from "../tile-machine/repeats.ts";
import type { Tile } from "../tile-machine/scope.ts";
import { tile, ZERO } from "../tile-machine/tiles.ts";
import type { ValuePrinter } from "../tile-machine/values.ts";
import { ATOMICS, EVICTION_POLICIES } from "./spelling.ts";

function pointerArguments(access: Access, axes: readonly Axis[], values: ValuePrinter): [string, ...string[]] {
  return laneArguments(access, axes, values, atom(values.scope.buffer(access.buffer).name));
}

/** Loads each element once, in a tile that is `count` times narrower, and repeats it. */
function repeatedLoad(access: Access, { axis, count, outer, inner }: Repeat, values: ValuePrinter): Tile {
  const { scope } = values;
  const { aligned, combined, conjunction, joined } = scope.tiles;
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
  const { aligned } = scope.tiles;
  const whole = printBoxLoad(access, values);
  if (whole) return whole;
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

export function printStore(statement: StatementOf<"store">, values: ValuePrinter): void {
  const { access, axes, value, op } = statement;
  const { scope } = values;
  const element = values.narrowed(value, access.buffer.dtype);
  if (printBoxStore(statement, element, values)) return;
  // Lanes may meet even where programs do not, so every combining store is atomic.
  const callee = op === "set" ? "tl.store" : ATOMICS[op];
  const [pointers, ...options] = pointerArguments(access, axes, values);
  if (access.reuse && op === "set") options.push(`eviction_policy="${EVICTION_POLICIES[access.reuse]}"`);
  scope.lines.push(...wrapped(`${callee}(`, [pointers, scope.tiles.aligned(element, axes).text, ...options], ")"));
}
