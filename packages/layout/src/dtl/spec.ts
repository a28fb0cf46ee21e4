/**
 * Prints a view as an operator that gathers it from a tensor of any shape.
 *
 *   for (int w = 0; w < W; w++) { out = W - 1 - w; }   →   y[w] = x[W - w - 1]
 */

import { LayoutError } from "../scanner.ts";
import { type Atom, add, named, namesIn, printSize, type Size, sub, termsOf } from "../size.ts";
import {
  arrayReads,
  type Choice,
  countedLoops,
  extentOf,
  loopNamed,
  outsOf,
  raggedLoop,
  type View,
  withValues,
} from "./view.ts";

export interface SpecOptions {
  readonly name: string;
  readonly summary: string;
  /** The types that the tensor may have. */
  readonly types: readonly string[];
  isReserved(name: string): boolean;
}

/** `values[index]`, as conditionals that nest no deeper than the logarithm of their number. */
function picked(index: string, values: readonly string[], first = 0): string {
  if (values.length <= 1) return values[0] ?? "0";
  const half = values.length >> 1;
  return `(${picked(index, values.slice(0, half), first)} if ${index} < ${first + half} else ${picked(index, values.slice(half), first + half)})`;
}

function printTest({ test }: Choice, values: readonly string[], stops: readonly string[]): string {
  const edge = (at: number): string => `(${values[at]} == 0 or ${values[at]} == ${stops[at]} - 1)`;
  const inside = (at: number): string => `0 <= ${values[at]} + ${values[at + 1]} - 1 < ${stops[at]}`;
  if (test === "<" || test === "<=") return values.join(` ${test} `);
  if (test === "isEven") return `${values[0]} % 2 == 0`;
  if (test === "pad") return `not (${inside(0)} and ${inside(2)})`;
  return test === "isEdge" ? edge(0) : `${edge(0)} ${test === "&&" ? "and" : "or"} ${edge(1)}`;
}

/** The offsets at the corner of the loops where each is likely to be largest. The store must at least hold those. */
function cornerOffsets(view: View): Size[] {
  const outs = view.choice || arrayReads(outsOf(view)).length > 0 ? [] : outsOf(view);
  const corners = outs.map((out) => {
    const rises = (name: string): boolean =>
      termsOf(out).some(({ coefficient, atoms }) => coefficient > 0 && atoms.some(({ text }) => text === name));
    return withValues(
      out,
      new Map(view.loops.map(({ name, start, stop }) => [name, rises(name) ? sub(stop, 1) : start])),
    );
  });
  return corners.filter(
    (corner, at) =>
      !corners.some((other, by) => {
        const lead = sub(other, corner);
        return typeof lead === "number" && (lead > 0 || (lead === 0 && by < at));
      }),
  );
}

/** A param keeps its name where it can, since callers use it. */
function chooseNames(
  view: View,
  isReserved: SpecOptions["isReserved"],
): { of(name: string): string; own(name: string): string } {
  const taken = new Set<string>();
  const own = (wanted: string): string => {
    let name = wanted;
    while (taken.has(name) || isReserved(name)) name += "_";
    taken.add(name);
    return name;
  };
  const names = new Map(view.params.map(({ name }) => [name, own(name)]));
  const fixed = new Map(["x", "y", "Size", "T"].map((name) => [name, own(name)]));
  for (const name of [...view.loops.map((loop) => loop.name), ...view.arrays.keys()]) names.set(name, own(name));
  return { of: (name) => names.get(name) ?? name, own: (name) => fixed.get(name) ?? own(name) };
}

export function printViewSpec(view: View, { name, summary, types, isReserved }: SpecOptions): string {
  const ragged = raggedLoop(view);
  if (ragged)
    throw new LayoutError(
      `The range of \`${ragged.name}\` depends on another loop, so the view has no shape, which an operator needs.`,
      ragged.at,
    );
  const names = chooseNames(view, isReserved);
  const [x, y, size, type, out] = ["x", "y", "Size", "T", "out"].map(names.own);
  const plain = (value: Size): string => printSize(value, " ", ({ text }) => names.of(text));
  // An axis counts from 0, wherever its loop starts.
  const shifts = new Map(view.loops.map((loop) => [loop.name, add(named(loop.name), loop.start)]));
  const valueOfLoop = (loop: string): string =>
    loopNamed(view, loop).start === 0 ? names.of(loop) : `(${plain(shifts.get(loop) ?? 0)})`;
  const spell = (atom: Atom): string =>
    atom.kind === "element" ? `${names.of(atom.array)}[${valueOfLoop(atom.index)}]` : names.of(atom.text);
  const arms = view.arms.map((arm) =>
    picked(
      out,
      arm.map(({ value }) => printSize(withValues(value, shifts), " ", spell)),
    ),
  );
  const { choice } = view;
  const stops = choice?.loops.map((loop) => plain(loopNamed(view, loop).stop)) ?? [];
  let [offset] = arms;
  if (choice?.test === "switch") offset = picked(valueOfLoop(choice.loops[0]), arms);
  else if (choice) offset = `${arms[0]} if ${printTest(choice, choice.loops.map(valueOfLoop), stops)} else ${arms[1]}`;

  const outs = view.arms[0].length;
  const extents = view.loops.map(extentOf).map((extent) => (typeof extent === "number" ? Math.max(0, extent) : extent));
  const orEmpty = [
    ...new Set(extents.filter((extent) => namesIn(extent).length > 0).map((extent) => ` or ${plain(extent)} == 0`)),
  ].join("");
  const requires = [
    ...(extents.includes(0) ? [] : cornerOffsets(view)).map((corner) => `${size} > ${plain(corner)}${orEmpty}`),
    ...countedLoops(view).flatMap(({ loop, count }) => [
      ...(typeof loop.start === "number" ? [] : [`${plain(loop.start)} >= 0${orEmpty}`]),
      ...(typeof loop.stop === "number" ? [] : [`${plain(loop.stop)} <= ${count}${orEmpty}`]),
    ]),
  ];
  const section = (key: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [`${key}:`, ...lines.map((line) => `  ${line}`)] : [];
  const indices = [...view.loops.map((loop) => names.of(loop.name)), ...(outs > 1 ? [out] : [])];
  const tables = [...new Set(arrayReads(outsOf(view)).map(({ array }) => array))];
  const lines = [
    `name: ${name}`,
    `summary: ${JSON.stringify(summary)}`,
    "view: true",
    ...section("types", [`${type}: [${types.join(", ")}]`]),
    ...section("inputs", [`${x}: ${type}[*${size}]`]),
    ...section(
      "params",
      view.params.map(
        (param) => `${names.of(param.name)}: i64${param.fallback === undefined ? "" : ` = ${plain(param.fallback)}`}`,
      ),
    ),
    ...section("outputs", [`${y}: ${type}[${[...extents.map(plain), ...(outs > 1 ? [outs] : [])].join(", ")}]`]),
    ...section(
      "requires",
      [...new Set(requires)].map((condition) => `- ${condition}`),
    ),
    "compute: |",
    ...tables.map(
      (array) => `  ${names.of(array)}[${out}] = ${picked(out, (view.arrays.get(array) ?? []).map(String))}`,
    ),
    `  ${y}[${indices.join(", ")}] = ${x}[${offset}]`,
  ];
  return `${lines.join("\n")}\n`;
}
