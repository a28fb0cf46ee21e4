/** Raises Affine text back to a view, by finding the choice that would have been printed as its tests. */

import { readExpression } from "../dtl/expression.ts";
import { type Choice, checked, leaf, mapSizes, type View } from "../dtl/view.ts";
import { LayoutError, NAME, Scanner, type Span } from "../scanner.ts";
import { element, named, type Size, same, substitute } from "../size.ts";
import { type Decision, decisionOf } from "./conditions.ts";
import { AffineReader } from "./read.ts";

/** How many loops each test reads. */
const TESTS: Readonly<Record<Choice["test"], number>> = {
  "<": 2,
  "<=": 2,
  isEven: 1,
  isEdge: 1,
  "||": 2,
  "&&": 2,
  pad: 4,
  switch: 1,
};

export const isAffine = (text: string): boolean =>
  new Scanner(text).peek(/#\w+\s*=|module\s*\{|func\.func|memref\.global/y) !== undefined;

const armsIn = <Arm>(decision?: Decision<Arm>): Arm[] =>
  !decision ? [] : decision.kind === "arm" ? [decision.arm] : [...armsIn(decision.holds), ...armsIn(decision.fails)];
const sameSizes = (a: readonly Size[], b: readonly Size[]): boolean =>
  a.length === b.length && a.every((size, at) => same(size, b[at]));

/** Whether the two make the same tests. It fills in `arms` on the way. */
function matches(wanted: Decision<number> | undefined, found: Decision<Size[]> | undefined, arms: Size[][]): boolean {
  if (!wanted || !found) return wanted === found;
  if (wanted.kind === "arm" || found.kind === "arm") {
    if (wanted.kind !== "arm" || found.kind !== "arm") return false;
    arms[wanted.arm] ??= found.arm;
    return sameSizes(arms[wanted.arm], found.arm);
  }
  const [ours, theirs] = [wanted.constraints, found.constraints];
  const isAlike =
    ours.length === theirs.length &&
    ours.every(({ value, isEquality }, at) => isEquality === theirs[at].isEquality && same(value, theirs[at].value));
  return isAlike && matches(wanted.holds, found.holds, arms) && matches(wanted.fails, found.fails, arms);
}

function recognise(reader: AffineReader, body: Decision<Size[]>, at: Span): { choice?: Choice; arms: Size[][] } {
  if (body.kind === "arm") return { arms: [body.arm] };
  for (const [test, count] of Object.entries(TESTS) as [Choice["test"], number][]) {
    const loops = body.loops.slice(0, count).filter((name) => reader.loops.some((loop) => loop.name === name));
    const arms: Size[][] = [];
    if (loops.length < count || !matches(decisionOf(reader, { test, loops }, armsIn(body).length), body, arms))
      continue;
    if (arms.some((arm) => arm.length !== arms[0].length))
      throw new LayoutError("Every arm must call `@out` as often.", at);
    return { choice: { test, loops, at }, arms };
  }
  throw new LayoutError("The tests in this loop are none that DTL has.", at);
}

function readDefault(text: string, earlier: readonly string[], at: Span): Size {
  const scanner = new Scanner(text);
  try {
    const { value } = readExpression(scanner, () =>
      earlier.includes(scanner.peek(NAME) ?? "")
        ? leaf(named(scanner.expect(NAME)))
        : scanner.unexpected("an earlier param"),
    );
    scanner.expectEnd();
    return value;
  } catch (error) {
    throw error instanceof LayoutError ? new LayoutError(`In \`dtl.default\`: ${error.message}`, at) : error;
  }
}

export function parseAffine(text: string): View {
  const reader = new AffineReader(text);
  const body = reader.module();
  const { at } = reader.loops[reader.loops.length - 1];
  const { choice, arms } = recognise(reader, body, at);
  const nameOf = (value: string): string => reader.names.get(value) as string;
  const all = [...reader.names.values(), ...reader.arrays.keys()];
  const bad = all.find((name, place) => !/^[A-Za-z_]\w*$/.test(name) || all.indexOf(name) < place);
  if (bad !== undefined)
    throw new LayoutError(`\`${bad}\` is not a name, or names two things. Give another in \`dtl.name\`.`, at);
  const params = reader.params.map(({ name, fallback, at: place }, position) => {
    const earlier = reader.params.slice(0, position).map((param) => nameOf(param.name));
    return fallback === undefined
      ? { name: nameOf(name) }
      : { name: nameOf(name), fallback: readDefault(fallback, earlier, place) };
  });
  const view: View = {
    params,
    arrays: reader.arrays,
    loops: reader.loops.map((loop) => ({ ...loop, name: nameOf(loop.name) })),
    choice: choice && { ...choice, loops: choice.loops.map(nameOf) },
    arms: arms.map((arm) => arm.map(leaf)),
  };
  const renamed = (size: Size): Size =>
    substitute(size, (atom) => {
      if (atom.kind === "operation") throw new LayoutError("DTL has no `mod` in an offset or a range.", at);
      return atom.kind === "element" ? element(atom.array, nameOf(atom.index)) : named(nameOf(atom.text));
    });
  return checked(mapSizes(view, renamed));
}
