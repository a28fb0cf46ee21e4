import { compile, readSafetensors, writeSafetensors } from "@einkorn/runtime";
import { parsePairs, parseParams, specNamed } from "../arguments.ts";
import type { Outcome } from "../outcome.ts";
import { type ProviderFlags, withProvider } from "../providers.ts";
import { table } from "../text.ts";

export interface RunFlags extends ProviderFlags {
  readonly inputs: string;
  readonly outputs: string;
  readonly set?: string[];
}

export function run(name: string, flags: RunFlags): Promise<Outcome> {
  return withProvider(flags, "results", async () => {
    const spec = await specNamed(name);
    const params = parseParams(spec, parsePairs("--set", flags.set));
    const results = await compile(spec, flags).call({ tensors: await readSafetensors(flags.inputs), params });
    await writeSafetensors(flags.outputs, results);
    const tensors = Object.entries(results).map(([name, { dtype, shape }]) => ({ name, dtype, shape }));
    const rows = tensors.map(({ name, dtype, shape }) => [name, `${dtype}[${shape.join(", ")}]`]);
    return { ok: true, data: { file: flags.outputs, tensors }, text: `${table(rows)}\nWrote ${flags.outputs}` };
  });
}
