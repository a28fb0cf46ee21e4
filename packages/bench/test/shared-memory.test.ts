/** The block sizes of every product in the library fit each GPU that ships, with no stage dropped at the first call. */

import {
  allStatements,
  compile,
  type GpuTarget,
  type Kernel,
  namedTarget,
  type Statement,
  targetNames,
  type Value,
} from "@einkorn/compiler";
import { DTYPES, installPath, loadSpecs, resolveShapes } from "@einkorn/spec";
import { expect, test } from "vitest";
import { survey } from "../../compiler/test/machine/interpret.ts";
import { Values } from "../../compiler/test/machine/values.ts";

/** The operand tiles of the products. Those that an innermost loop loads are there once for each stage. */
function operandBytes(kernel: Kernel, numberOf: (value: Value) => number): number {
  const statements = allStatements(kernel.body);
  const loops = statements.filter((statement) => statement.kind === "loop");
  const definitionOf = (value: Value): Statement | undefined =>
    value.kind === "variable"
      ? statements.find((each) => "target" in each && each.target === value.variable)
      : undefined;
  /** The bytes of an element in memory, for an operand that is just loaded. */
  const storedBytes = (value: Value): number | undefined => {
    const definition = definitionOf(value);
    if (value.kind === "load") return DTYPES[value.access.buffer.dtype].bytes;
    return definition?.kind === "let" ? storedBytes(definition.value) : undefined;
  };
  const nests = new Map<Statement | undefined, Map<unknown, number>>();
  for (const dot of statements.filter((statement) => statement.kind === "dot")) {
    const loop = loops.findLast((each) => !each.overlap && allStatements(each.body).includes(dot));
    const isInnermost = loop && !allStatements(loop.body).some((each) => each.kind === "loop");
    const tiles = nests.get(loop) ?? new Map();
    nests.set(loop, tiles);
    // A computed left operand stays in registers.
    for (const operand of [dot.left, dot.right].filter((each) => each === dot.right || storedBytes(each))) {
      const streams = isInnermost && loop.body.some((each) => each.kind === "axis" && operand.axes.includes(each.axis));
      const elements = operand.axes.reduce((area, axis) => area * numberOf(axis.block), 1);
      const [stored, { bytes }] = [streams ? storedBytes(operand) : undefined, DTYPES[dot.operands]];
      const staged = stored ? stored * numberOf(kernel.stages) + (stored === bytes ? 0 : bytes) : bytes;
      tiles.set(operand.kind === "variable" ? operand.variable : operand, elements * staged);
    }
  }
  // A loop's tiles take their memory only while it runs, so the products before and after it use the same.
  return Math.max(0, ...[...nests.values()].map((tiles) => [...tiles.values()].reduce((a, b) => a + b, 0)));
}

const gpus = targetNames()
  .filter((name) => name !== "host" && name !== "dtu")
  .map((name) => namedTarget(name))
  .filter((target): target is GpuTarget => target.kind === "gpu");
const distinct = [...new Map(gpus.map((gpu) => [gpu.sharedMemoryBytes, gpu])).values()];
const specs = loadSpecs(["attention", "matrix", "quantization"].map((family) => installPath("operators", family)));

test.each(distinct)("the tiles of products fit the shared memory of $name", (target) => {
  const over: string[] = [];
  let largest = 0;
  for (const spec of specs) {
    const widest = spec.bindings().at(-1);
    for (const operator of new Set([spec.bind(), spec.bind(widest)])) {
      const { plan } = compile(operator, target);
      const workloads = spec.workloads.filter(({ device }) => device === "gpu");
      const heads =
        workloads[0]?.sizes.D === 128
          ? [64, 256].map((D) => ({
              ...workloads[0],
              sizes: { ...workloads[0].sizes, D, ...("E" in workloads[0].sizes && { E: D }) },
            }))
          : [];
      for (const workload of [...workloads, ...heads]) {
        const { extents, params } = resolveShapes(operator, workload);
        const { launched, symbols } = survey(plan, target, extents, params);
        const values = new Values({ symbols, memories: new Map(), padded: true });
        for (const kernel of launched) {
          const bytes = operandBytes(kernel, (value) => Number(values.thunk(value)()));
          largest = Math.max(largest, bytes);
          if (bytes > target.sharedMemoryBytes)
            over.push(`${spec.name} ${JSON.stringify([operator.types, workload.sizes])}: ${bytes}`);
        }
      }
    }
  }
  expect(over).toEqual([]);
  expect(largest).toBeGreaterThan(target.sharedMemoryBytes / 2);
});
