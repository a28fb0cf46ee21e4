/** Writes standalone source, and what the toolchain makes of it, into a folder of the user's. */

import { mkdtemp, readFile, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { checkPackageName, type Provider, type Unit } from "@einkorn/backends";
import type { Plan, Target } from "@einkorn/compiler";
import { EinkornError, loadSpecs, type Spec } from "@einkorn/spec";
import { derive, type ScheduleOptions } from "./derive.ts";
import { attempt, listFiles, makeFolder, replaceFile, writeFiles } from "./files.ts";
import { withGradient, withoutFailedGradients } from "./gradients.ts";
import { printNodeModule } from "./node-module/print.ts";
import { type ProviderOptions, resolveProvider, type SpecSource } from "./request.ts";
import { tunableUnit } from "./tuning/unit.ts";

export interface BuildOptions extends ProviderOptions, ScheduleOptions {
  readonly out: string;
  /** The name of a Python package to write as `out/NAME`. */
  readonly python?: string;
  /** False leaves gradients out of the Python package. */
  readonly gradients?: boolean;
  /** Compiles gradients now, where the package would do so at their first use. */
  readonly prebuildGradients?: boolean;
  /** Lets the Python package tune itself. */
  readonly tunable?: boolean;
  /** Told of each step as it starts. */
  readonly onProgress?: (step: string) => void;
}

export interface Build {
  readonly folder: string;
  readonly operators: readonly string[];
  /** Relative to `folder`. */
  readonly files: readonly string[];
}

function distinctSpecs(sources: readonly SpecSource[]): Spec[] {
  const named = loadSpecs(sources.filter((source) => typeof source === "string"));
  const specs = new Map<string, Spec>();
  for (const spec of [...sources.filter((source) => typeof source !== "string"), ...named]) {
    const other = specs.get(spec.name);
    if (other && other.source !== spec.source) {
      throw new EinkornError(
        `${other.file} and ${spec.file} both define "${spec.name}". Rename one, or build them apart.`,
      );
    }
    specs.set(spec.name, spec);
  }
  if (specs.size === 0) throw new EinkornError("There is nothing to build. Name at least one spec.");
  return [...specs.values()];
}

/** Each spec with a plan for every combination of types, and in a Python package with its gradient. */
async function unitsOf(
  specs: readonly Spec[],
  provider: Provider,
  target: Target,
  options: BuildOptions,
): Promise<Unit[]> {
  const plansOf = async (spec: Spec): Promise<Plan[]> => {
    options.onProgress?.(`Deriving ${spec.name}`);
    const derived = await Promise.all(
      spec.bindings().map((types) => derive(spec.bind(types), provider.name, target, { ...options, tunable: false })),
    );
    if (derived.some(({ records }) => records > 0)) options.onProgress?.(`Using the tuning records of ${spec.name}`);
    return derived.map(({ plan }) => plan);
  };
  const trains = options.python !== undefined && options.gradients !== false;
  const names = specs.map(({ name }) => name);
  const units: Unit[] = [];
  for (const spec of specs) {
    const unit = { spec, plans: await plansOf(spec) };
    units.push(...(trains ? await withGradient(unit, plansOf, names) : [unit]));
  }
  for (const [at, unit] of options.tunable ? units.entries() : []) {
    if (!unit.derivedFrom) units[at] = await tunableUnit(unit, provider.name, target, options);
  }
  return units;
}

/** Prints and builds in `draft`. If that fails, it starts again without the gradients that are to blame. */
async function buildDraft(
  draft: string,
  units: readonly Unit[],
  provider: Provider,
  target: Target,
  options: BuildOptions,
): Promise<void> {
  const { python, prebuildGradients, onProgress } = options;
  const printOptions = { target, python, prebuildGradients };
  try {
    await writeFiles(draft, provider.print(units, printOptions));
    onProgress?.(`Building with ${provider.name} for ${target.name}`);
    await provider.build(draft, units, printOptions);
  } catch (error) {
    if (!units.some(({ derivedFrom }) => derivedFrom)) throw error;
    await rm(draft, { recursive: true });
    const fewer = withoutFailedGradients(units, (unit) => provider.print([unit], printOptions), error);
    return buildDraft(draft, fewer, provider, target, options);
  }
  for (const { spec, gradient } of units) {
    if (gradient?.kind === "refused") onProgress?.(`${spec.name} has no gradient, since ${gradient.reason}`);
  }
}

/** Builds every combination of types. A build that fails leaves the files in `out` as they were. */
export async function build(sources: readonly SpecSource[], options: BuildOptions): Promise<Build> {
  if (options.python !== undefined) checkPackageName(options.python);
  else if (options.tunable) throw new EinkornError("Only a Python package can tune itself. Name one.");
  const specs = distinctSpecs(sources);
  const { provider, target } = await resolveProvider(options);
  const folder = resolve(options.out);
  const writing = <Result>(action: () => Promise<Result>): Promise<Result> =>
    attempt(`write to ${folder}`, "Name a folder that you can write.", action);
  await writing(() => makeFolder(folder));

  const units = await unitsOf(specs, provider, target, options);
  return attempt(`build in ${tmpdir()}`, "Set TMPDIR to a folder that you can write.", async () => {
    const draft = await mkdtemp(join(tmpdir(), "einkorn-"));
    try {
      await buildDraft(draft, units, provider, target, options);
      if (provider.loadBuilt && !options.tunable) await writeFiles(draft, printNodeModule(specs, provider.name));
      const files = await listFiles(draft);
      for (const file of files) {
        const [contents, { mode }] = await Promise.all([readFile(join(draft, file)), stat(join(draft, file))]);
        await writing(() => replaceFile(join(folder, file), contents, mode));
      }
      return { folder, operators: specs.map((spec) => spec.name), files };
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  });
}
