import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { allStatements, compile, type Kernel, kernelsOf, namedTarget } from "@einkorn/compiler";
import { evaluate, installPath, tensorValues } from "@einkorn/spec";
import { describe, expect, test } from "vitest";
import { interpret } from "../../../compiler/test/machine/interpret.ts";
import { fresh } from "../../src/measure/agreement.ts";
import { interpretedTrial } from "../random/interpreted.ts";
import { describeFailure } from "../random/trial.ts";
import { argumentsOf, BATCHES, differences, SCATTERS, specOf, TOTALS } from "./rows.ts";

describe("the provider c", () => {
  for (const batch of [...BATCHES, ...SCATTERS]) {
    test(`${specOf(batch).name} gives the same bits on every run and in every batch`, async () => {
      expect(await differences(batch, { deterministic: true })).toEqual([]);
    });
  }

  test("the usual mode does not, so the comparison can tell", async () => {
    expect(await differences(BATCHES[1], {})).toContain("c in a batch of 1");
  });

  test("the number of threads changes no bit", () => {
    const script = fileURLToPath(new URL("digest.ts", import.meta.url));
    const [one, seven] = ["1", "7"].map((threads) =>
      execFileSync(process.execPath, ["--import", "tsx", script], {
        cwd: installPath(),
        env: { ...process.env, OMP_NUM_THREADS: threads, OMP_WAIT_POLICY: "passive" },
        encoding: "utf8",
      }),
    );
    expect(one).toMatch(/^[0-9a-f]{64}/);
    expect(seven).toBe(one);
  });
});

describe("plans for a GPU", () => {
  const target = namedTarget("h100");
  const floatAtomics = ({ body }: Kernel) =>
    allStatements(body).flatMap((each) =>
      each.kind === "store" && each.atomic && each.op === "sum" && each.value.type === "f32" ? each : [],
    );

  test.each([...SCATTERS.map(({ source }) => source), TOTALS, "embedding_backward", "group_norm_backward"])(
    "add floats atomically only where one thread makes every addition: %#",
    (source) => {
      const { plan } = compile(specOf({ source }).bind(), target, { deterministic: true });
      for (const kernel of kernelsOf(plan).filter((each) => floatAtomics(each).length > 0)) {
        expect(kernel.programs).toMatchObject({ kind: "literal", value: 1n });
        expect(floatAtomics(kernel).flatMap(({ axes }) => axes)).toEqual([]);
      }
    },
  );

  test.each(SCATTERS)("order writes that meet, and keep the evaluator's result: %#", (batch) => {
    const spec = specOf(batch);
    const sizes = Object.fromEntries(Object.entries(batch.sizes).map(([name, size]) => [name, Math.min(size, 70)]));
    const input = argumentsOf(spec, { ...batch, sizes }, "f32");
    const { plan, notes } = compile(spec.bind(), target, { deterministic: true });
    const [got] = Object.values(interpret(plan, target, fresh(spec.bind(), input)).results);
    const [want] = Object.values(evaluate(spec, fresh(spec.bind(), input)));
    expect(notes.join()).toContain("Writes that meet");
    expect(tensorValues(got)).toEqual(tensorValues(want).map((value) => expect.closeTo(value, 2)));
  });
});

test.each(["h100", "avx2"])("random specs keep their results on %s", async (target) => {
  for (let seed = 0; seed < 18; seed++) {
    const failure = await interpretedTrial(seed, target, { deterministic: true });
    expect(failure && describeFailure(failure)).toBeUndefined();
  }
});
