import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { type Report, type Runs, withReport, withTable } from "../src/provider-table.ts";

const read = (type: string): string =>
  readFileSync(new URL(`../../../docs/providers.${type}`, import.meta.url), "utf8");

test("the table of providers is what its results print", () => {
  expect(withTable(read("md"), JSON.parse(read("json")))).toBe(read("md"));
});

test("a later report replaces an earlier one, and a failure or a gap shows", () => {
  const verified = (operator: string, passed: boolean) => ({ operator, passed, cases: 9 });
  const reports: Report[] = [
    { provider: "weft", emulated: true, operators: [verified("first", true), verified("second", true)] },
    { provider: "c", emulated: false, operators: [{ verification: verified("second", true) }, {}] },
    { provider: "weft", emulated: true, operators: [verified("first", true), verified("second", false)] },
  ];
  const page = withTable(read("md"), reports.reduce<Runs>(withReport, { format: 1, runs: [] }));
  expect(page).toContain("| `weft`, emulated | 1 of 2 |");
  expect(page).toContain("| `first` | not run | 9 |\n| `second` | 9 | **wrong** |");
});
