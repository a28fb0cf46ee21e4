/** Tells how the lanes of an access lie in memory where they are not one run, so that threads can follow that. */

import type { Access, Axis, Value } from "@einkorn/compiler";
import { resolved, type Surroundings } from "./boxes.ts";

/**
 * `spaced` lanes rise in even steps: neighbouring threads should take neighbouring lanes.
 * `scattered` ones follow no such rule: the threads that have their subscripts should take them.
 */
export type Spacing = "spaced" | "scattered";

/** The parts that a subscript adds up. What it takes away stays in one piece with its sign. */
function termsOf(subscript: Value, scope: Surroundings): Value[] {
  const value = resolved(subscript, scope, () => true);
  if (value.kind !== "apply" || (value.op !== "add" && value.op !== "sub")) return [value];
  const [left, right] = value.operands;
  const negated: Value = { ...value, op: "neg", axes: right.axes, operands: [right] };
  return [...termsOf(left, scope), ...(value.op === "add" ? termsOf(right, scope) : [negated])];
}

export function spacingOf(
  access: Access,
  axes: readonly Axis[],
  isStore: boolean,
  scope: Surroundings,
): Spacing | undefined {
  const fastest = axes[axes.length - 1];
  const dimension = access.indices.findLastIndex((subscript) => subscript.axes.length > 0);
  if (axes.length < 2 || dimension < 0 || access.shared) return undefined;
  const terms = termsOf(access.indices[dimension], scope);
  const along = (axis: Axis): Value[] => terms.filter((term) => term.axes.includes(axis));
  const isRun = (axis: Axis): boolean =>
    dimension === access.indices.length - 1 &&
    along(axis).length === 1 &&
    along(axis)[0].kind === "lane" &&
    access.indices.every((subscript, at) => at === dimension || !subscript.axes.includes(axis));
  const { block } = fastest;
  // Threads that a tiny last axis leaves over go to the first axis, not to the one in the middle.
  const isTiny = block.kind === "literal" ? Number(block.value) <= 4 : along(axes[axes.length - 2]).length > 0;
  if (isRun(fastest)) return axes.length > 2 && isTiny ? "spaced" : undefined;
  if (axes.some(isRun)) return undefined;
  const isMultiple = (term: Value): boolean =>
    term.kind === "lane" ||
    (term.kind === "apply" &&
      (term.op === "mul" || (isStore && term.op === "neg")) &&
      term.operands.every((each) => each.axes.length === 0 || termsOf(each, scope).every(isMultiple)));
  return along(fastest).length > 0 && along(fastest).every(isMultiple) ? "spaced" : "scattered";
}
