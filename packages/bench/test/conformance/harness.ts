/** What the conformance tests share: one provider, and short ways to write specs and tensors. */

import { loadProvider } from "@einkorn/backends";
import { type Compiled, closeProviders, compile } from "@einkorn/runtime";
import {
  type DType,
  loadSpecs,
  parseSpec,
  type Scalar,
  type Spec,
  type Tensor,
  tensorFrom,
  tensorValues,
} from "@einkorn/spec";
import { afterAll, beforeEach, expect } from "vitest";
import { describeVerification, type VerifyOptions, verify } from "../../src/verify/index.ts";

export type Call = (
  tensors: Record<string, Tensor>,
  params?: Record<string, Scalar>,
) => Promise<Record<string, Tensor>>;

export interface Subject {
  readonly provider: string;
  /** `source` is the text of a spec, or the name of a built-in operator. */
  compiled(source: string): Compiled;
  operator(source: string): Call;
  verifies(source: string, options?: VerifyOptions): Promise<void>;
}

export function specOf(source: string): Spec {
  return source.includes(":") ? parseSpec(source, "conformance.yaml") : loadSpecs([source])[0];
}

/** Skips the tests of the enclosing suite, with the remedy, where the provider cannot run. */
export async function subjectFor(provider: string): Promise<Subject> {
  const health = provider === "reference" ? undefined : await (await loadProvider(provider)).doctor();
  beforeEach((context) => {
    if (health?.runs === "unavailable") context.skip(`Needs the provider ${provider}: ${health.remedy}`);
  });
  afterAll(closeProviders);
  const known = new Map<string, Compiled>();
  const compiled = (source: string): Compiled => {
    known.set(source, known.get(source) ?? compile(specOf(source), { provider }));
    return known.get(source) as Compiled;
  };
  return {
    provider,
    compiled,
    operator: (source) => (tensors, params) => compiled(source).call({ tensors, params }),
    async verifies(source, options) {
      const subject = compiled(source);
      const verification = await verify(subject.spec, (_, input) => subject.call(input), {
        effort: health?.runs === "emulated" ? "emulated" : "quick",
        ...options,
      });
      expect(verification.passed, describeVerification(verification)).toBe(true);
      expect(verification.cases).toBeGreaterThan(5);
    },
  };
}

export function vector(dtype: DType, ...values: Scalar[]): Tensor {
  return tensorFrom(dtype, [values.length], values);
}

export function filled(dtype: DType, shape: number[], value: number | ((ordinal: number) => number)): Tensor {
  const length = shape.reduce((count, size) => count * size, 1);
  return tensorFrom(
    dtype,
    shape,
    Array.from({ length }, (_, at) => (typeof value === "number" ? value : value(at))),
  );
}

export function expectClose(tensor: Tensor, values: number[], digits = 4): void {
  expect(tensorValues(tensor)).toEqual(values.map((value) => expect.closeTo(value, digits)));
}

/** A spec with one output for each entry of `results`, given as `[type, expression of i]`, over vectors of one length. */
export function elementwise(inputs: Record<string, DType>, results: Record<string, [DType, string]>): string {
  const entries = Object.entries(results);
  return [
    "name: elementwise",
    "inputs:",
    ...Object.entries(inputs).map(([name, dtype]) => `  ${name}: ${dtype}[N]`),
    "outputs:",
    ...entries.map(([name, [dtype]]) => `  ${name}: ${dtype}[N]`),
    "compute: |",
    ...entries.map(([name, [, value]]) => `  ${name}[i] = ${value}`),
  ].join("\n");
}
