import { hasPython, loadProvider, type Provider } from "@einkorn/backends";
import { parseSpec } from "@einkorn/spec";
import { afterEach, expect, test, vi } from "vitest";
import { benchmark } from "../src/benchmark.ts";
import { renderReport } from "../src/report/index.ts";

const CENTRE = `name: centre
summary: "</pre><script>alert(1)</script> {{x}}"
inputs:
  x: f32[M, N]
outputs:
  y: f32[M, N]
compute: |
  mean[m] = sum(x[m, n] for n in range(N)) / N  # <img src=x>
  y[m, n] = x[m, n] - mean[m]
`;
const WORKLOADS = `workloads:
  - {device: cpu, name: "<svg onload='x'>\\"", sizes: {M: 64, N: 3001}}
  - {device: gpu, sizes: {M: 64, N: 3001}}
`;
const spec = (extra = "") => parseSpec(CENTRE + WORKLOADS + extra, "centre.yaml");

afterEach(() => void vi.restoreAllMocks());

/** Makes the C provider's results wrong for inputs of at least this many elements. */
async function spoilFrom(elements: number) {
  const provider = await loadProvider("c");
  const load = provider.load.bind(provider);
  let first = true;
  vi.spyOn(provider, "load").mockImplementation(async (...args: Parameters<Provider["load"]>) => {
    const loaded = await load(...args);
    if (args[1].spec.name !== "centre" || (elements > 0 && !first)) return loaded;
    first = false;
    return {
      prepare: loaded.prepare?.bind(loaded),
      async call(input) {
        const results = await loaded.call(input);
        if (results.y.data.length >= elements) (results.y.data as Float32Array).fill(7, -1);
        return results;
      },
    };
  });
}

test("a spec with no optional keys is sized, verified, and set against the roofline and the unfused loops", async () => {
  const { operators, ceilings, summary } = await benchmark([parseSpec(CENTRE, "centre.yaml")]);
  const [{ sizes, cost, floorSeconds, time, baselines }] = operators[0].workloads;
  expect(operators[0].verification?.passed).toBe(true);
  expect(cost?.bytes).toBe(2 * 4 * sizes.M * sizes.N);
  expect(floorSeconds).toBe((cost?.bytes ?? 0) / (ceilings.bytes?.perSecond ?? 0));
  expect(time?.rounds).toContain(time?.seconds);
  expect(baselines).toMatchObject([{ kind: "unfused", time: {} }]);
  expect(summary).toMatchObject({ failures: 0, lead: undefined });
});

test("the report stands alone, and keeps the user's text as text", async () => {
  const page = await renderReport(JSON.parse(JSON.stringify(await benchmark([spec()]))));
  expect(page.match(/<svg /g)).toHaveLength(2);
  expect(page).not.toMatch(/<script|<img|<link|<svg onload| (src|href)="[^#]/);
  expect(page).toContain("&lt;script&gt;alert(1)&lt;/script&gt; {{x}}");
});

test("kernels that fail verification are not timed", async () => {
  await spoilFrom(0);
  const results = await benchmark([spec()]);
  expect(results.operators[0]).toMatchObject({ verification: { passed: false }, workloads: [] });
  expect(results.summary.failures).toBe(1);
  expect(await renderReport(results)).toContain("0 of 1");
});

test("nor are those that are wrong only at full size", async () => {
  await spoilFrom(64 * 3001);
  const [{ workloads }] = (await benchmark([spec()])).operators;
  expect(workloads[0].failure).toContain("disagree on y");
  expect(workloads[0].time).toBeUndefined();
});

test("an emulated provider reports no speed", async () => {
  vi.spyOn(await loadProvider("c"), "doctor").mockResolvedValue({ runs: "emulated", details: {} });
  const results = await benchmark([spec()]);
  expect(results).toMatchObject({ emulated: true, operators: [{ verification: { passed: true }, workloads: [] }] });
  expect(await renderReport(results)).toContain("nothing was timed");
});

test("several processes prepare, and the results keep the order of the specs", async () => {
  const wide = parseSpec(`${CENTRE.replace("centre", "wide")}${WORKLOADS}  - {device: cpu, sizes: {M: 9, N: 70000}}\n`);
  const steps: string[] = [];
  const { operators, summary } = await benchmark([spec(), wide], {
    jobs: 2,
    onProgress: (_, step) => steps.push(step),
  });
  expect(operators.map(({ name, workloads }) => [name, workloads.map(({ sizes }) => sizes.M)])).toEqual([
    ["centre", [64]],
    ["wide", [64, 9]],
  ]);
  expect(summary).toMatchObject({ failures: 0, overUnfused: { cases: 3 } });
  const firstTiming = steps.findIndex((step) => step.endsWith("timing"));
  expect(steps.slice(firstTiming).filter((step) => /preparing|verifying|drawing/.test(step))).toEqual([]);
});

test("options that pick nothing, or leave nothing checked, are refused", async () => {
  await expect(benchmark([spec()], { torch: true, peers: ["egaer"] })).rejects.toThrow('no peer "egaer"');
  await expect(benchmark([spec()], { peers: ["eager"] })).rejects.toThrow("need --torch");
  await expect(benchmark([spec()], { workloads: ["other:1"] })).rejects.toThrow("No workload matches");
  await expect(benchmark([spec()], { verify: false, unfused: false })).rejects.toThrow("Nothing would check");
});

test("peers are checked, and those that fail are reported and left out of the lead", async ({ skip }) => {
  skip(!(await hasPython()), "Needs PyTorch");
  const reference = `reference: |
  import torch

  @torch.compiler.disable
  def reference(x):
      return x - x.mean(-1, keepdim=True)

  def peer_wrong(x):
      return lambda: x

  def peer_broken(x):
      raise ValueError("no such kernel")

  def peer_fatal(x):
      import os
      os.abort()

  def peer_slow(x):
      import time
      time.sleep(60)

  def peer_unchosen(x):
      raise ValueError("not asked for")

  def peer_missing(x):
      import no_such_library

  def peer_other(x):
      import numpy
      return lambda: torch.from_numpy(x.numpy() - numpy.mean(x.numpy(), -1, keepdims=True))

  peer_missing.library, peer_other.library = "no-such-library", "numpy"

  def peer_elsewhere(x):
      return None
`;
  const peers = ["eager", "compile", "wrong", "broken", "fatal", "slow", "missing", "other", "elsewhere"];
  const disagreeing = spec(reference.replace("x - x.mean", "x + x.mean"));
  const { operators, summary } = await benchmark([spec(reference), disagreeing], {
    torch: true,
    peers,
    peerTimeout: 8,
  });
  const [{ baselines, lead, time, absent }] = operators[0].workloads;
  expect(absent).toEqual(["no-such-library"]);
  expect(baselines).toMatchObject([
    { name: "PyTorch eager", time: {} },
    { name: "torch.compile", time: {} },
    { name: "wrong", failure: expect.stringContaining("y is off by") },
    { name: "broken", failure: expect.stringContaining("no such kernel") },
    { name: "fatal", failure: expect.stringContaining("SIGABRT") },
    { name: "slow", failure: expect.stringContaining("took over 8 s") },
    { name: "other", kind: "outside", library: expect.stringMatching(/^numpy \d/), time: {} },
  ]);
  expect(lead).toBe(
    Math.min(...baselines.slice(0, 2).flatMap((peer) => peer.time?.seconds ?? [])) / (time?.seconds ?? 0),
  );
  expect(operators[1].workloads[0].failure).toContain("differs from the PyTorch reference");
  expect(summary).toMatchObject({ failures: 1, lead: { cases: 1 }, overPeers: { cases: 1 } });
});

test("kernels with nothing to fuse are not timed against themselves, and so are always verified", async () => {
  const plain = parseSpec(`${CENTRE.replace(/compute:.*/s, "compute: y[m, n] = n - x[m, n]")}\n${WORKLOADS}`);
  const [operator] = (await benchmark([plain], { verify: false })).operators;
  expect(operator).toMatchObject({ verification: { passed: true }, workloads: [{ baselines: [], time: {} }] });
});
