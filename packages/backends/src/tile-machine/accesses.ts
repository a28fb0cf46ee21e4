/** Prints loads and stores: as boxes where they serve a dot, and lane by lane otherwise. */

import { type Access, type Axis, axesOfAccess, unionOfAxes, type Value } from "@einkorn/compiler";
import { atom, type Code, call, infix, operand, wrapped } from "../python/expression.ts";
import { addressOf, printBoxLoad, printBoxStore } from "./addresses.ts";
import { isSmall, nibblesOf } from "./codes.ts";
import type { Lanes } from "./dialect.ts";
import type { StatementOf } from "./facts.ts";
import { patchParameter } from "./patches.ts";
import { type Repeat, repeatOf } from "./repeats.ts";
import type { Tile } from "./scope.ts";
import { spacingOf } from "./spacing.ts";
import { tile, ZERO } from "./tiles.ts";
import type { ValuePrinter } from "./values.ts";

type Widen = (narrow: Code) => Code;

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
  return {
    buffer,

    places: places.text,
    mask: mask ? [`mask=${aligned(typed(mask, "bool"), axes).text}`] : [],
  };
}

function everyLane(access: Access, axes: readonly Axis[], isStore: boolean, values: ValuePrinter): Lanes {
  const { scope } = values;
  const { terms, conditions } = addressOf(access, [...access.indices.keys()], values);
  const lives = axes.flatMap((axis) => scope.placed(axis).live ?? []);
  const arranges = scope.dialect.arrangesThreads && !scope.facts.hasDots;
  const spacing = arranges ? spacingOf(access, axes, isStore, scope) : undefined;
  return { ...lanesOf(access, axes, terms, [...lives, ...conditions], values), spacing };
}

/** Loads each element once, in a tile that is `count` times narrower, which `widen` brings to the full width. */
function repeatedLoad(access: Access, { axis, count, outer, inner }: Repeat, widen: Widen, values: ValuePrinter): Tile {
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
  const whole = tile(widen(narrow), axes);
  return live ? combined([live, whole], (mask, loaded) => call("ek.zero_unless", mask, loaded)) : whole;
}

/** Prints two ways, of which a constant of the kernel picks one. */
function branches(condition: string, ifTrue: () => unknown, ifFalse: () => unknown, values: ValuePrinter): void {
  values.scope.nest(`if ${condition}:`, () => values.apart(ifTrue));
  values.scope.nest("else:", () => values.apart(ifFalse));
}

/** A repeated load where the lanes fall into whole runs, and else the lines that `plain` gives. */
function inRuns(
  hint: string,
  access: Access,
  repeat: Repeat,
  ways: { widen: Widen; plain(name: string): string[] },
  values: ValuePrinter,
): Tile {
  const { scope } = values;
  const [name, axes] = [scope.names.fresh(hint), axesOfAccess(access)];
  const tests = new Set(repeat.multiples.map((value) => `${operand(values.print(value))} % ${repeat.count} == 0`));
  const once = (): string[] => [
    `${name} = ${scope.tiles.aligned(repeatedLoad(access, repeat, ways.widen, values), axes).text}`,
  ];
  const add = (lines: string[]): unknown => scope.lines.push(...lines);
  branches(
    [...tests].join(" and "),
    () => add(once()),
    () => add(ways.plain(name)),
    values,
  );
  return tile(atom(name), axes);
}

/** An integer tile as floats, if it is a code that has a quicker way there. */
export function printCode(code: Value, values: ValuePrinter): Tile | undefined {
  const { scope } = values;
  if (!scope.dialect.spelling.decodes || code.axes.length < 2 || code.type === "bool") return undefined;
  const found = nibblesOf(code, scope, scope.facts);
  if (!found) return isSmall(code, scope) ? tile(call("ek.small_as_float", values.print(code)), code.axes) : undefined;
  const stored = scope.facts.kernel.buffers.some(({ dtype }) => dtype === "f16") ? "f16" : "bf16";
  const type = values.elementType(stored);
  const options = [type, found.highFirst ? "True" : "False", String(found.flip), String(found.offset)];
  const widen: Widen = (narrow) => call("ek.nibbles", narrow, ...options);
  const plain = (name: string): string[] => [`${name} = ${scope.tiles.converted(values.print(code), type).text}`];
  return { ...inRuns("codes", found.access, found.repeat, { widen, plain }, values), stored };
}

export function printLoad(access: Access, values: ValuePrinter): Tile {
  const { scope } = values;
  const patch = scope.facts.dotOperands.has(access) ? patchParameter(access, false, values) : undefined;
  if (!patch) return loadLanes(access, values);
  const name = scope.names.fresh(`${access.buffer.name}_tile`);
  const assign = (loaded: Code): unknown => scope.lines.push(`${name} = ${loaded.text}`);
  branches(
    `${patch.name} is None`,
    () => assign(scope.tiles.aligned(loadLanes(access, values), patch.axes)),
    () => assign(call("ek.load_patch", patch.name, patch.corner(), values.shape(patch.axes))),
    values,
  );
  return { ...tile(atom(name), patch.axes), stored: access.buffer.dtype };
}

function loadLanes(access: Access, values: ValuePrinter): Tile {
  const { scope } = values;
  const { name, dtype } = access.buffer;
  const whole = printBoxLoad(access, values);
  if (whole) return whole;
  const axes = axesOfAccess(access);
  const [callee, ...args] = scope.dialect.load(access, everyLane(access, axes, false, values));
  const hint = `${name}_${axes.length > 0 ? "tile" : "value"}`;
  const repeat = repeatOf(access, scope, scope.facts);
  if (repeat) {
    const widen: Widen = (narrow) => call("ek.repeat", narrow, String(repeat.count));
    const plain = (name: string): string[] => wrapped(`${name} = ${callee}(`, args, ")");
    return { ...inRuns(hint, access, repeat, { widen, plain }, values), stored: dtype };
  }
  const loaded = scope.assignCall(hint, callee, args);
  const { detach } = scope.dialect.spelling;
  const detaches = detach && axes.length === 2 && scope.facts.hasDots && scope.facts.rareLoads.has(access);
  return { ...tile(detaches ? scope.assign(hint, tile(call(detach, loaded), axes)) : loaded, axes), stored: dtype };
}

export function printStore(statement: StatementOf<"store">, values: ValuePrinter): void {
  const { access, axes, value } = statement;
  const { scope } = values;
  const element = values.narrowed(value, access.buffer.dtype);
  if (printBoxStore(statement, element, values)) return;
  const byLanes = (): void => {
    const lanes = everyLane(access, axes, true, values);
    const [callee, ...args] = scope.dialect.store(statement, lanes, scope.tiles.aligned(element, axes));
    scope.lines.push(...wrapped(`${callee}(`, args, ")"));
  };
  const patch = statement.op === "set" ? patchParameter(access, true, values) : undefined;
  if (!patch) {
    byLanes();
    return;
  }
  const asPatch = (): void => {
    const stored = call("ek.store_patch", patch.name, patch.corner(), values.spread(element, patch.axes, value.type));
    scope.lines.push(stored.text);
  };
  branches(`${patch.name} is None`, byLanes, asPatch, values);
}
