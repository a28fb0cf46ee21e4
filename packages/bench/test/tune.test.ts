import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadProvider } from "@einkorn/backends";
import {
  bucketOf,
  codeOf,
  MOST_STEP,
  namedTarget,
  type Plan,
  compile as runPasses,
  type Settings,
  structureOf,
  withTuningParam,
} from "@einkorn/compiler";
import { build, compile, writeRecord } from "@einkorn/runtime";
import { type Arguments, loadSpecs, parseSpec, type Spec } from "@einkorn/spec";
import { afterEach, describe, expect, test, vi } from "vitest";
import { interpret, survey } from "../../compiler/test/machine/interpret.ts";
import { smallBlocks } from "../../compiler/test/machine/small-blocks.ts";
import { scratchFolder } from "../../runtime/test/scratch.ts";
import { Random } from "../src/inputs/random.ts";
import { Child } from "../src/lanes/child.ts";
import { pickJobs } from "../src/options.ts";
import { Rig } from "../src/tune/rig.ts";
import { search } from "../src/tune/search.ts";
import { tune } from "../src/tune/tune.ts";
import { describeFailure, runTrial } from "./random/trial.ts";

const PRODUCT = `name: project
inputs:
  x: f32[M, K]
  w: f32[K, N]
outputs:
  y: f32[M, N]
compute: |
  y[m, n] = sum(x[m, k] * w[k, n] for k in range(K))
workloads:
  - {device: cpu, sizes: {M: 100, K: 200, N: 300}}
`;
const RENAMED = `name: other
inputs:
  left: f32[Rows, Depth]
  right: f32[Depth, Columns]
outputs:
  result: f32[Rows, Columns]
compute: |
  result[i, j] = sum(left[i, d] * right[d, j] for d in range(Depth))  # the same, in other words
`;
const spec = parseSpec(PRODUCT);
const BUCKET = [128, 256, 512];

afterEach(() => void vi.restoreAllMocks());

async function keyOf(plain: Spec, provider = "c"): Promise<string> {
  return (await compile(withTuningParam(plain), { provider, tunable: true, records: false }).inspect()).key as string;
}

describe("knobs", () => {
  test.each(["h100", "avx2"])("any settings keep the results of random specs on %s", async (name) => {
    const target = namedTarget(name);
    for (let seed = 0; seed < 24; seed++) {
      const prepare = (plain: Spec) => {
        const options = { tuning: { cases: [], open: true }, policy: smallBlocks(seed % 8, target.kind === "gpu") };
        const { plan, knobs } = runPasses(withTuningParam(plain).bind(), target, options);
        const random = new Random(seed);
        const settings = Object.fromEntries(knobs.map((knob) => [knob, random.below(2 * MOST_STEP + 1) - MOST_STEP]));
        const tuning = codeOf(knobs, settings);
        return async ({ tensors, params }: Arguments) =>
          interpret(plan, target, { tensors, params: { ...params, tuning } }).results;
      };
      const failure = await runTrial(seed, prepare, 37);
      expect(failure && describeFailure(failure)).toBeUndefined();
    }
  });

  test("a record changes the launch in its bucket alone, as its code does", () => {
    const target = namedTarget("h100");
    const settings = { "product.rows": -1, "product.columns": -1 };
    const work = (plan: Plan, M: number, params = {}) => {
      const { symbols } = survey(plan, target, { x: [M, 200], w: [200, 300] }, params);
      return [symbols.get("BLOCK_M"), symbols.get("BLOCK_N")].map(Number);
    };
    const untuned = runPasses(spec.bind(), target).plan;
    const baked = runPasses(spec.bind(), target, { tuning: { cases: [{ bucket: BUCKET, settings }] } }).plan;
    const open = runPasses(withTuningParam(spec).bind(), target, { tuning: { cases: [], open: true } });
    expect(bucketOf(spec.bind(), { M: 65, K: 256, N: 300 }, {})).toEqual(BUCKET);
    expect(work(baked, 65)).toEqual(work(untuned, 65).map((block) => block / 2));
    expect(work(open.plan, 65, { tuning: codeOf(open.knobs, settings) })).toEqual(work(baked, 65));
    expect(work(open.plan, 65)).toEqual(work(untuned, 65));
    for (const outside of [64, 129]) expect(work(baked, outside)).toEqual(work(untuned, outside));
  });

  test.each(["matmul", "softmax", "attention"])("with nothing set, the plan of %s is the untuned one", (name) => {
    const [operator, target] = [loadSpecs([name])[0].bind(), namedTarget("h100")];
    const [plain, tuned] = [{}, { tuning: { cases: [] } }].map((options) => runPasses(operator, target, options));
    expect(tuned.printStage("plan")).toBe(plain.printStage("plan"));
  });
});

describe("records", () => {
  test("the key follows structure, types, provider and target, and no name", async () => {
    const key = await keyOf(spec);
    expect(await keyOf(parseSpec(RENAMED))).toBe(key);
    expect(await keyOf(parseSpec(PRODUCT.replace("w[k, n] for", "w[k, n] * 2 for")))).not.toBe(key);
    expect(await keyOf(parseSpec(PRODUCT.replaceAll("f32", "bf16")))).not.toBe(key);
    expect(await keyOf(spec, "triton")).not.toBe(key);
    const on = (target: string) => structureOf(runPasses(spec.bind(), namedTarget(target)).plan);
    expect(on("h100")).not.toBe(on("a100"));
  });

  test("build bakes them in, unless told not to", async () => {
    const records = scratchFolder();
    await writeRecord(records, { key: await keyOf(spec, "triton"), bucket: BUCKET, settings: { "product.warps": 1 } });
    const built = async (options: object) => {
      const out = scratchFolder();
      await build([parseSpec(RENAMED)], { provider: "triton", out, records, ...options });
      return readFileSync(join(out, "_kernels_other.py"), "utf8");
    };
    expect(await built({})).toContain("product_warps = 1 if record_1 else 0");
    expect(await built({ records: false })).not.toContain("record_1");
    expect(await built({ deterministic: true })).not.toContain("record_1");
  });

  test("one that was edited still opens, and one that is damaged is named", async () => {
    const records = scratchFolder();
    const path = await writeRecord(records, {
      key: await keyOf(spec),
      bucket: BUCKET,
      settings: { "product.rows": 1 },
    });
    const text = readFileSync(path, "utf8");
    const opened = (contents: string) => {
      writeFileSync(path, contents);
      return compile(spec, { records }).inspect();
    };
    expect((await opened(`\ufeff${text.replaceAll("\n", "\r\n")}`)).notes.join()).toContain("product.rows ×2");
    await expect(opened(text.slice(0, 40))).rejects.toThrow(`${path}: it is not JSON`);
    await expect(opened(text.replace('"format": 1', '"format": 2'))).rejects.toThrow("a later release");
    await expect(opened(text.replace('rows": 1', 'rows": 40'))).rejects.toThrow("from -3 to 3");
  });
});

describe("the search", () => {
  const KNOBS = ["product.rows", "product.warps", "split.rows"];
  const trialsOf = (cost: (settings: Settings) => number, calls = Infinity) => {
    const time = async (settings: Settings) => {
      calls--;
      return cost(settings);
    };
    return { first: time, again: time, hasTime: () => calls > 0 };
  };

  test("finds a gain that needs two knobs at once, past candidates that fail", async () => {
    const cost = ({ "product.rows": rows = 0, "product.warps": warps = 0 }: Settings) => {
      if (rows < 0) throw new Error("crashed");
      return rows === 1 && warps === 1 ? 5 : 10 + Math.abs(rows) + Math.abs(warps);
    };
    const found = await search(KNOBS, 10, trialsOf(cost));
    expect(found).toMatchObject({ settings: { "product.rows": 1, "product.warps": 1 }, gain: 2 });
    expect(found.rejected[0]).toEqual({ settings: { "product.rows": -1 }, reason: "crashed" });
  });

  test("takes no lucky timing for a gain, and stops when the time is up", async () => {
    const lucky = { ...trialsOf(() => 10), first: async () => 5 };
    expect(await search(KNOBS, 10, lucky)).toMatchObject({ settings: {}, gain: 1 });
    const hurried = trialsOf(() => 10, 3);
    expect((await search(KNOBS, 10, hurried)).candidates).toBe(3);
  });
});

describe("tune", () => {
  test("a candidate whose result is wrong is refused", async () => {
    const provider = await loadProvider("c");
    const load = provider.load.bind(provider);
    vi.spyOn(provider, "load").mockImplementation(async (...args) => {
      const loaded = await load(...args);
      const call: typeof loaded.call = async (input) => {
        const results = await loaded.call(input);
        if (input.params.tuning === 1n) results.y.data[7] = 1000;
        return results;
      };
      return { ...loaded, call };
    });
    const rig = new Rig(pickJobs([spec], "cpu", {}), "cpu", {});
    const { knobs } = await rig.begin(0, 0);
    expect(await rig.time({ [knobs[0]]: -1 }, true)).toBeGreaterThan(0);
    await expect(rig.time({ [knobs[0]]: 1 }, true)).rejects.toThrow("differs from the untuned one: y");
  });

  test("survives a candidate that ends its process, and saves a record", async () => {
    const call = Child.prototype.call;
    let crashes = 1;
    let timings = 0;
    vi.spyOn(Child.prototype, "call").mockImplementation(function (this: Child<"rig">, ...args) {
      const reply = call.apply(this, args);
      if (args[0] === "time" && args[2] && crashes-- > 0) this.kill();
      else if (args[0] === "time" && args[2] && ++timings === 2) vi.spyOn(performance, "now").mockReturnValue(1e12);
      return reply;
    });
    const records = scratchFolder();
    const [tuned] = await tune([spec], { seconds: 100, records });
    expect(tuned).toMatchObject({ candidates: 3, rejected: [{ reason: expect.stringContaining("SIGKILL") }] });
    const [file] = readdirSync(records);
    expect(JSON.parse(readFileSync(join(records, file), "utf8"))).toMatchObject({ format: 1, bucket: BUCKET });
    expect(file).toContain(await keyOf(spec));
  });

  test("an emulator is not tuned", async () => {
    vi.spyOn(await loadProvider("c"), "doctor").mockResolvedValue({ runs: "emulated", details: {} });
    await expect(tune([spec], { records: scratchFolder() })).rejects.toThrow("runs in an emulator");
  });
});
