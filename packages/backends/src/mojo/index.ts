/** The provider `mojo`: vector loops as Mojo, called by the same C host as the provider `c`. */

import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { EinkornError } from "@einkorn/spec";
import pLimit from "p-limit";
import { cProvider } from "../c/index.ts";
import { platformOf } from "../c/instruction-sets.ts";
import { buildFolder, checkArchitecture, findCompiler, inTemporaryFolder } from "../c/toolchain.ts";
import type { Health, PrintOptions, Provider, Unit } from "../provider.ts";
import { compileKernels } from "./batches.ts";
import { buildWords, hostPlatform, operatorPath, printFiles, SOURCES } from "./files.ts";
import { findMojo, setupMojo } from "./toolchain.ts";

/** A batch ends many builds at once, and each runs the C compiler on every core. */
const inTurn = pLimit(2);

async function build(folder: string, units: readonly Unit[], { target, python }: PrintOptions): Promise<void> {
  checkArchitecture(await findCompiler(), platformOf(target));
  const words = buildWords(target);
  const [shapes, ...sources] = await Promise.all(
    [`${SOURCES}/ek/target.mojo`, ...units.map(({ spec }) => operatorPath(spec))].map((path) =>
      readFile(join(folder, path), "utf8"),
    ),
  );
  const key = JSON.stringify([await findMojo(), words, shapes]);
  const requests = sources
    .filter((source) => /^@export/m.test(source))
    .map((source) => ({ folder, words, key, source }));
  const objects = [...new Set(await Promise.all(requests.map(compileKernels)))];
  await inTurn(() =>
    inTemporaryFolder(async (scratch) => {
      const paths = objects.map((_, at) => join(scratch, `${at}.o`));
      await Promise.all(objects.map((object, at) => writeFile(paths[at], object)));
      await buildFolder(folder, hostPlatform(target), python, paths);
    }),
  );
}

async function doctor(): Promise<Health> {
  const host = await cProvider.doctor();
  try {
    return { ...host, details: { ...host.details, mojo: (await findMojo()).version } };
  } catch (error) {
    if (!(error instanceof EinkornError)) throw error;
    return { runs: "unavailable", details: host.details, remedy: error.message };
  }
}

export const mojoProvider: Provider = {
  ...cProvider,
  name: "mojo",
  buildsTogether: true,
  print: printFiles,
  kernelFile: ({ spec }) => operatorPath(spec),
  build,
  toolchainKey: async () => JSON.stringify([await findMojo(), await cProvider.toolchainKey()]),
  doctor,
  async setup(log) {
    await setupMojo(log);
    await cProvider.setup(log);
  },
};
