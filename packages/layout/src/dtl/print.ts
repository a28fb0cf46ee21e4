/** Prints a view as DTL, with its constants folded and its sums multiplied out. */

import { printSize, type Size } from "../size.ts";
import type { Choice, Tree, View } from "./view.ts";

export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

const text = (size: Size): string => printSize(size, " ");
const printArm = (arm: readonly Tree[]): string[] => arm.map(({ value }) => `out = ${text(value)};`);

function printTest({ test, loops }: Choice): string {
  if (test === "<" || test === "<=") return loops.join(` ${test} `);
  if (test === "&&" || test === "||") return loops.map((name) => `isEdge? ${name}`).join(` ${test} `);
  return `${test}? ${loops.join(" ")}`;
}

function printBody({ choice, arms }: View): string[] {
  if (!choice) return printArm(arms[0]);
  if (choice.test === "switch") {
    return [
      `switch (${choice.loops[0]}) {`,
      ...indented(arms.flatMap((arm) => ["case:", ...indented(printArm(arm))])),
      "}",
    ];
  }
  return [
    `if (${printTest(choice)}) {`,
    ...indented(printArm(arms[0])),
    "} else {",
    ...indented(printArm(arms[1])),
    "}",
  ];
}

export function printDtl(view: View): string {
  const nest = view.loops.reduceRight(
    (inner, { name, start, stop }) => [
      `for (int ${name} = ${text(start)}; ${name} < ${text(stop)}; ${name}++) {`,
      ...indented(inner),
      "}",
    ],
    printBody(view),
  );
  const open = view.params.flatMap(({ name, fallback }) =>
    fallback === undefined ? [] : `nopt int ${name} = ${text(fallback)};`,
  );
  const arrays = [...view.arrays].map(([name, values]) => `int ${name} = {${values.join(", ")}};`);
  return `${[...open, ...arrays, ...nest].join("\n")}\n`;
}
