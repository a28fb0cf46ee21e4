/** Adds the reports that are named to docs/providers.json, and prints the table in docs/providers.md from it. */

import { readFileSync, writeFileSync } from "node:fs";
import { type Runs, withReport, withTable } from "./provider-table.ts";

const [STORE, PAGE] = ["json", "md"].map((type) => new URL(`../../../docs/providers.${type}`, import.meta.url));

let runs: Runs = JSON.parse(readFileSync(STORE, "utf8"));
for (const file of process.argv.slice(2)) runs = withReport(runs, JSON.parse(readFileSync(file, "utf8")));
writeFileSync(STORE, `${JSON.stringify(runs, null, 2)}\n`);
writeFileSync(PAGE, withTable(readFileSync(PAGE, "utf8"), runs));
