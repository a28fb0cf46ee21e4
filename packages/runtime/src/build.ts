/** Writes standalone source, and what the toolchain makes of it, into a folder of the user's. */

import { mkdtemp, readFile, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Unit } from "@einkorn/backends";
import type { Plan } from "@einkorn/compiler";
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

const PYTHON_KEYWORDS = new Set(
  `False None True and as assert async await break class continue def del elif else except finally for from global if
  import in is lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);
/** Generated packages import these, so a package of the same name would hide them. */
const PYTHON_DEPENDENCIES = new Set(["torch", "triton", "numpy", "cuda"]);

/** Why `name` cannot name a generated Python package, if it cannot. */
export function packageNameFault(name: string): string | undefined {
  if (!/^[A-Za-z]\w*$/.test(name)) return "Use letters, digits and underscores, starting with a letter.";
  if (PYTHON_KEYWORDS.has(name)) return "That is a Python keyword, so it could not be imported.";
  if (PYTHON_DEPENDENCIES.has(name)) return "That would hide a module that the package imports.";
  return undefined;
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

/** Builds every combination of types. A build that fails leaves the files in `out` as they were. */
export async function build(sources: readonly SpecSource[], options: BuildOptions): Promise<Build> {
  const { python, onProgress } = options;
  const fault = python === undefined ? undefined : packageNameFault(python);
  if (fault) throw new EinkornError(`"${python}" cannot name a Python package. ${fault}`);
  if (options.tunable && python === undefined)
    throw new EinkornError("Only a Python package can tune itself. Name one.");
  const specs = distinctSpecs(sources);
  const { provider, target } = await resolveProvider(options);
  const folder = resolve(options.out);
  const writing = <Result>(action: () => Promise<Result>): Promise<Result> =>
    attempt(`write to ${folder}`, "Name a folder that you can write.", action);
  await writing(() => makeFolder(folder));

  const plansOf = async (spec: Spec): Promise<Plan[]> => {
    onProgress?.(`Deriving ${spec.name}`);
    const derived = await Promise.all(
      spec.bindings().map((types) => derive(spec.bind(types), provider.name, target, { ...options, tunable: false })),
    );
    if (derived.some(({ records }) => records > 0)) onProgress?.(`Using the tuning records of ${spec.name}`);
    return derived.map(({ plan }) => plan);
  };
  const units: Unit[] = [];
  for (const spec of specs) {
    const unit = { spec, plans: await plansOf(spec) };
    const trains = python !== undefined && options.gradients !== false;
    units.push(
      ...(trains
        ? await withGradient(
            unit,
            plansOf,
            specs.map(({ name }) => name),
          )
        : [unit]),
    );
  }
  for (const [at, unit] of options.tunable ? units.entries() : []) {
    if (!unit.derivedFrom) units[at] = await tunableUnit(unit, provider.name, target, options);
  }
  const printOptions = { target, python, prebuildGradients: options.prebuildGradients };
  const make = async (draft: string, wanted: readonly Unit[]): Promise<void> => {
    try {
      await writeFiles(draft, provider.print(wanted, printOptions));
      onProgress?.(`Building with ${provider.name} for ${target.name}`);
      await provider.build(draft, wanted, printOptions);
    } catch (error) {
      if (!wanted.some(({ derivedFrom }) => derivedFrom)) throw error;
      await rm(draft, { recursive: true });
      return make(
        draft,
        withoutFailedGradients(wanted, (unit) => provider.print([unit], printOptions), error),
      );
    }
    for (const { spec, gradient } of wanted)
      if (gradient?.kind === "refused") onProgress?.(`${spec.name} has no gradient, since ${gradient.reason}`);
  };
  return attempt(`build in ${tmpdir()}`, "Set TMPDIR to a folder that you can write.", async () => {
    const draft = await mkdtemp(join(tmpdir(), "einkorn-"));
    try {
      await make(draft, units);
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
