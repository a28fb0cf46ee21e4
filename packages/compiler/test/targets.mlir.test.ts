import { expect, test } from "vitest";
import { pipe } from "../../layout/test/outside.ts";
import { printDlti, printTargetYaml } from "../src/index.ts";
import { readBack, sampleSystems } from "./target-samples.ts";

test.each([[[]], [["--mlir-print-op-generic"]]])("DLTI passes mlir-opt %j, and reads back from its output", (flags) => {
  for (const system of sampleSystems()) {
    expect(readBack(pipe("mlir-opt", flags, printDlti(system)))).toBe(printTargetYaml(system));
  }
});
