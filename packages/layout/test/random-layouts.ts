import fc from "fast-check";
import { type Layout, makeLayout, type Nested } from "../src/algebra/layout.ts";

/** Groups neighbours into tuples, where `cuts` says. */
function nest<T>(leaves: T[], cuts: boolean[]): Nested<T> {
  const groups: T[][] = [];
  for (const [at, leaf] of leaves.entries())
    at > 0 && !cuts[at] ? groups[groups.length - 1].push(leaf) : groups.push([leaf]);
  return leaves.length === 1
    ? leaves[0]
    : groups.length === 1
      ? leaves
      : groups.map((group) => (group.length === 1 ? group[0] : group));
}

const leaf = fc.record({
  size: fc.constantFrom(1, 2, 2, 2, 3, 4, 4, 6, 8),
  order: fc.nat(20),
  gap: fc.constantFrom(1, 1, 1, 2, 3),
  stride: fc.constantFrom(0, 1, 1, 2, 2, 3, 4, 5, 6, 8, 12, 16),
  cut: fc.boolean(),
});

/** A compact layout fills its offsets, a spread one leaves gaps, and a wild one may overlap itself. */
export function layouts(kind: "compact" | "spread" | "wild", most = 4): fc.Arbitrary<Layout> {
  return fc.array(leaf, { minLength: 1, maxLength: most }).map((leaves) => {
    const strides = leaves.map(({ stride }) => stride);
    let reach = 1;
    for (const each of kind === "wild" ? [] : leaves.toSorted((a, b) => a.order - b.order)) {
      strides[leaves.indexOf(each)] = reach *= kind === "spread" ? each.gap : 1;
      reach *= each.size;
    }
    const cuts = leaves.map(({ cut }) => cut);
    return makeLayout(
      nest(
        leaves.map(({ size }) => size),
        cuts,
      ),
      nest(strides, cuts),
    );
  });
}

export const anyLayout = (most = 4) =>
  fc.oneof(layouts("compact", most), layouts("spread", most), layouts("wild", most));
