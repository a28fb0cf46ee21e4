/** Random specs through the compiler alone: its plans run in an interpreter, so no toolchain is needed. */

import { type CompileOptions, compile, namedTarget } from "@einkorn/compiler";
import { interpret } from "../../../compiler/test/machine/interpret.ts";
import { smallBlocks } from "../../../compiler/test/machine/small-blocks.ts";
import { type Failure, runTrial } from "./trial.ts";

const LARGEST_SIZE = 37;

/** Most seeds get small blocks, so that their inputs reach many tiles and every variant. */
export function interpretedTrial(
  seed: number,
  targetName: string,
  options?: CompileOptions,
): Promise<Failure | undefined> {
  const target = namedTarget(targetName);
  const policy = seed % 9 === 8 ? undefined : smallBlocks(seed % 9, target.kind === "gpu");
  return runTrial(
    seed,
    (spec) => {
      const { plan } = compile(spec.bind(), target, { policy, cooperative: seed % 2 === 0, ...options });
      return async (args) => interpret(plan, target, args).results;
    },
    LARGEST_SIZE,
  );
}
