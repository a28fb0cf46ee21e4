/** A variant that nobody has seen gets the same kernels, because it has the same structure. */

import { allStatements, compile, namedTarget } from "@einkorn/compiler";
import { loadSpecs, parseSpec, resolveShapes, type Spec } from "@einkorn/spec";
import { describe, expect, test } from "vitest";
import { survey } from "./machine/interpret.ts";

const [attention] = loadSpecs(["attention"]);

function variant(...edits: [string | RegExp, string][]): Spec {
  const [equations] = attention.source.split(/^(?:samplers|workloads|reference):/m);
  const edited = edits.reduce((text, [from, to]) => {
    expect(text.replace(from, to)).not.toBe(text);
    return text.replace(from, to);
  }, equations);
  return parseSpec(edited.replace("name: attention", "name: unseen"));
}

const VARIANTS: Record<string, () => Spec> = {
  "another mask": () => variant([/sees\[m, n\] = .*/, "sees[m, n] = m - 300 < n <= m + 20"]),
  "a bias": () =>
    variant(["inputs:\n", "inputs:\n  slope: f32[H]\n"], ["= scale * sum(", "= slope[h] * (n - m) + scale * sum("]),
  "another order of axes": () =>
    variant([/T\[B, (\w), (\w), /g, "T[B, $2, $1, "], [/\b(q|k|v|out)\[b, (h|group\[h\]), (\w), /g, "$1[b, $3, $2, "]),
};

describe.each(["avx2", "h100"])("for %s", (targetName) => {
  const target = namedTarget(targetName);

  function derive(spec: Spec, queries: number, keys: number) {
    const operator = spec.bind({ T: target.kind === "gpu" ? "bf16" : "f32" });
    const { plan, notes } = compile(operator, target);
    const sizes = { B: 2, H: 32, G: 8, M: queries, N: keys, D: 128, E: 128 };
    const { shapes } = resolveShapes(operator, { sizes, params: {} });
    return { notes, ...survey(plan, target, shapes, { causal: true }) };
  }

  function structureOf(spec: Spec) {
    const { notes, launched, scratchBytes } = derive(spec, 4096, 4096);
    const says = (pattern: RegExp) => notes.some((note) => pattern.test(note));
    return {
      multiplies: launched.map(({ body }) => allStatements(body).some(({ kind }) => kind === "dot")),
      scratchBytes,
      onePass: says(/same pass as the maximum/),
      scoresStayInRegisters: says(/stays in registers/),
      headsShareKeys: says(/become one axis/),
      skipsBlocks: says(/are skipped/),
      slow: says(/Slow way|is stored/),
    };
  }

  const FUSED = {
    ...{ multiplies: [true], scratchBytes: 0, slow: false },
    ...{ onePass: true, scoresStayInRegisters: true, headsShareKeys: true, skipsBlocks: true },
  };

  test("attention is one fused kernel", () => expect(structureOf(attention)).toEqual(FUSED));

  test.for(Object.keys(VARIANTS))("so it is with %s", (name) => expect(structureOf(VARIANTS[name]())).toEqual(FUSED));

  test.for([1, 64, 32768])("scratch for %i queries is at most linear in the keys", (queries) => {
    const [half, whole] = [16384, 32768].map((keys) => derive(attention, Math.min(queries, keys), keys).scratchBytes);
    const bytesOfKeys = 2 * 8 * 32768 * 128 * 2;
    expect(whole).toBeLessThanOrEqual(2 * half);
    expect(whole).toBeLessThanOrEqual(bytesOfKeys);
  });
});
