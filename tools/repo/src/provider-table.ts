/** The table of operators by provider in docs/providers.md, and the stored results that it is printed from. */

/** The keys that matter of what `verify --json` prints, or of the results.json of `bench`. */
export interface Report {
  readonly provider: string;
  readonly emulated: boolean;
  readonly machine?: Readonly<Record<string, string>>;
  readonly effort?: string;
  readonly operators: readonly (Verified | { readonly verification?: Verified })[];
}

interface Verified {
  readonly operator: string;
  readonly passed: boolean;
  readonly cases: number;
}

export interface Run {
  readonly provider: string;
  readonly emulated: boolean;
  readonly machine: string;
  readonly effort: string;
  /** For each operator, how many calls were right, or `null` if one was wrong. */
  readonly calls: Readonly<Record<string, number | null>>;
}

export interface Runs {
  readonly format: 1;
  readonly runs: readonly Run[];
}

const PROVIDERS = ["c", "mojo", "triton", "cutile", "weft", "bangc"];

const [START, END] = ["<!-- table: npm run docs:providers -->", "<!-- end of table -->"];

const labelOf = ({ provider, emulated }: Run): string => `\`${provider}\`${emulated ? ", emulated" : ""}`;

/** A report replaces the run of the same provider, if that too was emulated or was not. */
export function withReport(
  { runs }: Runs,
  { provider, emulated, machine = {}, effort = "quick", operators }: Report,
): Runs {
  const verified = operators.flatMap((entry) => ("passed" in entry ? entry : (entry.verification ?? [])));
  const run: Run = {
    provider,
    emulated,
    machine: Object.entries(machine)
      .map(([name, value]) => `${name} ${value}`)
      .join(", "),
    effort,
    calls: Object.fromEntries(verified.map(({ operator, passed, cases }) => [operator, passed ? cases : null])),
  };
  const rank = (each: Run): number => 2 * PROVIDERS.indexOf(each.provider) + Number(each.emulated);
  const all = [...runs.filter((other) => labelOf(other) !== labelOf(run)), run];
  return { format: 1, runs: all.sort((a, b) => rank(a) - rank(b)) };
}

function table(header: readonly string[], rule: string, rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  return [line(header), `|---|${`${rule}|`.repeat(header.length - 1)}`, ...rows.map(line)].join("\n");
}

function printRuns({ runs }: Runs): string {
  const summaries = runs.map((run) => {
    const counts = Object.values(run.calls);
    return [
      labelOf(run),
      `${counts.filter((count) => count !== null).length} of ${counts.length}`,
      run.effort,
      run.machine,
    ];
  });
  const cell = (count?: number | null): string => (count === undefined ? "not run" : String(count ?? "**wrong**"));
  const names = [...new Set(runs.flatMap(({ calls }) => Object.keys(calls)))].sort();
  const rows = names.map((name) => [`\`${name}\``, ...runs.map(({ calls }) => cell(calls[name]))]);
  return [
    table(["Provider", "Passed", "Cases", "Run with"], "---", summaries),
    table(["Operator", ...runs.map(labelOf)], "--:", rows),
  ].join("\n\n");
}

/** The page, with the text between its two markers printed afresh. */
export function withTable(page: string, runs: Runs): string {
  const [start, end] = [page.indexOf(START), page.indexOf(END)];
  if (start < 0 || end < start) throw new Error(`The page lacks the lines ${START} and ${END}.`);
  return `${page.slice(0, start)}${START}\n${printRuns(runs)}\n${page.slice(end)}`;
}
