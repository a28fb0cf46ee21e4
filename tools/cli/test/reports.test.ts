import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { bundledCli } from "./bundle.ts";

const { at, einkorn, einkornJson } = bundledCli();
const read = (path: string) => readFileSync(at(path), "utf8");

const timeOf = (rounds: number[]) => ({ seconds: rounds[rounds.length >> 1], rounds, samples: 9 });

/** Saves a run whose operators each have one workload, timed in these rounds, or else fail. */
function saved(file: string, operators: Record<string, number[] | string>, more = {}) {
  const entries = Object.entries(operators).map(([name, rounds]) => {
    if (typeof rounds === "string") return { name, workloads: [], failure: rounds || undefined };
    const baselines = [{ name: "eager", kind: "pytorch", time: timeOf([2]) }];
    return { name, workloads: [{ name: "N=8", types: {}, sizes: { N: 8 }, baselines, time: timeOf(rounds) }] };
  });
  const place = { provider: "c", target: "host", device: "cpu", emulated: false, machine: { Processor: "Zen" } };
  const run = { format: 1, date: "2027-01-04T10:00", ...place, ceilings: { matrixFlops: {} }, operators: entries };
  writeFileSync(at(file), JSON.stringify({ ...run, ...more }, null, 1));
  return file;
}

describe("against an earlier run", () => {
  test("only a change beyond the noise counts, and a regression can fail the job", () => {
    const before = { gains: [1], slips: [1], jitters: [0.9, 1, 1.3], close: [1], breaks: [1], dropped: [1] };
    const after = { gains: [0.5], slips: [1.2], jitters: [1.1, 1.2, 1.2], close: [1.04], breaks: "wrong", added: [1] };
    const { comparison } = einkornJson("report", saved("new.json", after), "--compare", saved("old.json", before));
    expect(comparison.changes.map(({ label, verdict }) => `${label} ${verdict}`)).toEqual([
      "gains N=8 faster",
      "slips N=8 slower",
      "jitters N=8 same",
      "close N=8 same",
      "added N=8 new",
      "breaks N=8 failed",
    ]);
    expect(comparison).toMatchObject({ regressions: 2, missing: 1 });
    const status = (...words: string[]) => einkorn(["report", "--compare", "old.json", ...words]).status;
    saved("slower.json", { slips: [1.2] });
    expect(status("slower.json")).toBe(0);
    expect(status("slower.json", "--fail-on-regression")).toBe(1);
    expect(status("slower.json", "--fail-on-regression", "--noise", "25")).toBe(0);
    expect(status(saved("unrelated.json", { other: [1] }), "--fail-on-regression")).toBe(1);
  });

  test("another machine is named", () => {
    const moved = saved("moved.json", { one: [1] }, { machine: { Processor: "Xeon" } });
    const { stdout } = einkorn(["report", moved, "--compare", saved("home.json", { one: [1] })]);
    expect(stdout).toContain("The processor was Zen, and is now Xeon.");
  });

  test("results as people save them open, and others are refused before anything runs", () => {
    writeFileSync(at("edited.json"), `\ufeff${read(saved("plain.json", { one: [1] })).replaceAll("\n", "\r\n")}`);
    expect(einkorn(["report", "edited.json"]).status).toBe(0);
    writeFileSync(at("cut.json"), "{");
    const refusal = (file: string) => einkorn(["bench", "relu", "--compare", file]).stderr;
    expect(refusal("cut.json")).toBe(
      "error: Cannot use cut.json: it is not JSON. Name a results.json that `einkorn bench` wrote.\n",
    );
    expect(refusal(saved("later.json", {}, { format: 2 }))).toContain("a later release");
    expect(refusal(saved("odd.json", { one: [-1] }))).toContain(
      "`operators.0.workloads.0.time.seconds` is missing or wrong",
    );
    expect(einkorn(["bench", "relu", "--fail-on-regression"]).status).toBe(2);
  });
});

test("providers stand side by side, the parts of one are joined, and an emulator shows no speed", () => {
  const files = [
    saved("c1.json", { one: [1] }),
    saved("c2.json", { two: [4] }),
    saved("mojo.json", { one: [2], two: "wrong" }, { provider: "mojo" }),
    saved("bangc.json", { one: [0.125], two: "" }, { provider: "bangc", emulated: true }),
  ];
  const { stdout, status } = einkorn(["report", ...files, "--markdown", "-o", "side"]);
  expect(stdout).toContain("| one N=8 | 1.00 s | 2.00 s | emulated | 2.00 s | eager |");
  expect(stdout).toContain("| two | right on hardware | failed | right in an emulator |");
  expect(stdout).toContain("mojo takes 2.00× the time of c");
  expect(stdout + read("side/report.html")).not.toContain("125");
  expect(status).toBe(1);
});

test("a user's text stays text in Markdown, the chart and the terminal", () => {
  const name = "a|b <img> *c*\u001b[2J";
  const { stdout } = einkorn(["report", saved("text.json", { [name]: [1] }), "-o", "text"]);
  expect(stdout).not.toContain("\u001b");
  expect(read("text/report.md")).toContain("| a\\|b \\<img\\> \\*c\\* \\[2J N=8 | 1.00 s |");
  expect(read("text/speed-up.svg")).toMatch(/^<svg .*&lt;img&gt;/s);
});

test("bench records its command, and may compare with the results that it replaces", () => {
  const words = ["bench", "softmax", "--workload", "M=8 N", "--no-verify", "-o", "own"];
  expect(einkornJson(...words).command).toBe("einkorn bench softmax --no-verify --workload 'M=8 N'");
  expect(einkornJson(...words, "--compare", "own").comparison.changes).toMatchObject([{ before: expect.any(Number) }]);
  expect(["report.md", "speed-up.svg"].map((file) => existsSync(at(`own/${file}`)))).toEqual([true, true]);
});
