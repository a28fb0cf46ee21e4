/** A view's choice as nested tests of integer sets, which can only say "and". */

import { type Choice, loopNamed, type View } from "../dtl/view.ts";
import { add, named, operate, type Size, sub } from "../size.ts";

/** `value >= 0`, or `value == 0`. */
export interface Constraint {
  readonly value: Size;
  readonly isEquality: boolean;
}

/** `loops` are the first dimensions of the set. */
export type Decision<Arm> =
  | { readonly kind: "arm"; readonly arm: Arm }
  | {
      readonly kind: "if";
      readonly loops: readonly string[];
      readonly constraints: readonly Constraint[];
      readonly holds: Decision<Arm>;
      readonly fails?: Decision<Arm>;
    };

const atLeast = (a: Size, b: Size): Constraint => ({ value: sub(a, b), isEquality: false });

/** Its leaves are the numbers of arms. */
export function decisionOf(
  view: Pick<View, "loops">,
  choice: Omit<Choice, "at"> | undefined,
  arms: number,
): Decision<number> {
  const arm = (number: number): Decision<number> => ({ kind: "arm", arm: number });
  if (!choice) return arm(0);
  const { test, loops } = choice;
  const [a, b, c, d] = loops.map(named);
  const stop = (at: number): Size => loopNamed(view, loops[at]).stop;
  const interior = (at: number): Constraint[] => [
    atLeast(named(loops[at]), 1),
    atLeast(sub(stop(at), 2), named(loops[at])),
  ];
  const inside = (place: Size, end: Size): Constraint[] => [atLeast(place, 1), atLeast(end, place)];
  const when = (constraints: Constraint[], holds: Decision<number>, fails?: Decision<number>): Decision<number> => ({
    kind: "if",
    loops,
    constraints,
    holds,
    fails,
  });
  switch (test) {
    case "<":
    case "<=":
      return when([atLeast(b, add(a, Number(test === "<")))], arm(0), arm(1));
    case "isEven":
      return when([{ value: operate("%", a, 2), isEquality: true }], arm(0), arm(1));
    case "isEdge":
      return when(interior(0), arm(1), arm(0));
    case "||":
      return when([...interior(0), ...interior(1)], arm(1), arm(0));
    case "&&":
      return when(interior(0), arm(1), when(interior(1), arm(1), arm(0)));
    case "pad":
      return when([...inside(add(a, b), stop(0)), ...inside(add(c, d), stop(2))], arm(1), arm(0));
    case "switch": {
      // Halving keeps the nesting shallow. The last test of each case leaves out values that have none.
      const cases = (first: number, end: number): Decision<number> => {
        const middle = (first + end) >> 1;
        return end - first === 1
          ? when([{ value: sub(a, first), isEquality: true }], arm(first))
          : when([atLeast(middle - 1, a)], cases(first, middle), cases(middle, end));
      };
      return cases(0, arms);
    }
  }
}
