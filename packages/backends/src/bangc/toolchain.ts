/** Builds a printed folder: with Cambricon's toolkit if `NEUWARE_HOME` names one, and else against the emulator. */

import { readdir, readFile } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { EinkornError } from "@einkorn/spec";
import { plainPlatform } from "../c/instruction-sets.ts";
import {
  buildFolder,
  digest,
  findCompiler,
  inParallel,
  inTemporaryFolder,
  keptObject,
  run,
  runCompiler,
} from "../c/toolchain.ts";
import { RUNTIME } from "../c/tree.ts";
import type { PrintOptions, Unit } from "../provider.ts";
import { commandsFor, DEVICE_SOURCE, EMULATOR_FLAG, EMULATOR_SOURCES, SOURCES } from "./tree.ts";

const NEEDS_CPP = "The emulator needs the C compiler to compile C++ too: `apt install g++`, or set CC=clang.";

export interface Toolchain {
  /** The folder of Cambricon's toolkit. Without one, kernels run in the emulator. */
  readonly sdk?: string;
  readonly version: string;
}

async function probe(sdk: string | undefined, cc: readonly string[], version: string): Promise<Toolchain> {
  const words = sdk ? [join(sdk, "bin", "cncc"), "--version"] : [...cc, "-x", "c++", "-fsyntax-only", "/dev/null"];
  const answer = await run(words).catch(() => {
    throw new EinkornError(
      sdk ? `Cannot run ${words[0]}. Mend NEUWARE_HOME, or unset it to use the emulator.` : NEEDS_CPP,
    );
  });
  return { sdk, version: sdk ? answer.split("\n")[0] : version };
}

const probes = new Map<string, Promise<Toolchain>>();

export async function findToolchain(): Promise<Toolchain> {
  const { command, version } = await findCompiler();
  const sdk = process.env.NEUWARE_HOME ? resolve(process.env.NEUWARE_HOME) : undefined;
  const key = JSON.stringify([sdk, command]);
  const toolchain = probes.get(key) ?? probe(sdk, command, version);
  probes.set(key, toolchain);
  toolchain.catch(() => probes.delete(key));
  return toolchain;
}

/** Of all that the runtime's and the emulator's objects are made from. */
async function runtimeDigest(folder: string): Promise<string> {
  const listed = [`${SOURCES}/runtime`, `${SOURCES}/emulator`].map(async (part) =>
    (await readdir(join(folder, part))).sort().map((name) => `${part}/${name}`),
  );
  const paths = [...(await Promise.all(listed)).flat(), "einkorn.h", "einkorn_mlu.h", `${RUNTIME}/ek_call.h`];
  return digest(Buffer.concat(await Promise.all(paths.map((path) => readFile(join(folder, path))))));
}

export async function build(folder: string, units: readonly Unit[], { target, python }: PrintOptions): Promise<void> {
  const [toolchain, compiler, runtime] = await Promise.all([findToolchain(), findCompiler(), runtimeDigest(folder)]);
  const { kernels, host, sources, libraries } = commandsFor(
    units.map(({ spec }) => spec),
    target,
    compiler.command,
    toolchain.sdk,
  );
  await inTemporaryFolder(async (scratch) => {
    const all = [...sources, DEVICE_SOURCE];
    const objects = all.map((source, at) => join(scratch, `${at}-${basename(source)}.o`));
    const compileOne = async (source: string, object: string): Promise<void> => {
      const isHost = source === DEVICE_SOURCE;
      const words = [
        ...(isHost ? host : kernels),
        ...(EMULATOR_SOURCES.includes(source) ? [EMULATOR_FLAG] : []),
        ...(isHost || !toolchain.sdk ? compiler.extraFlags : []),
        "-c",
        source,
      ];
      const compile = (): Promise<void> =>
        runCompiler([...words, "-o", object], folder, `${toolchain.version} failed on ${source}.`);
      if (source.endsWith(".mlu")) return compile();
      return keptObject(digest(JSON.stringify([toolchain, compiler, words, runtime])), object, compile);
    };
    await inParallel(all.map((source, at) => () => compileOne(source, objects[at])));
    await buildFolder(folder, plainPlatform(), python, [...objects, ...libraries]);
  });
}
