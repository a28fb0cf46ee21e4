/** Reads the results of earlier runs. */

import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { attempt } from "@einkorn/runtime";
import { EinkornError } from "@einkorn/spec";
import { RESULTS_FORMAT, type Results } from "./results.ts";
import { summarize } from "./summary.ts";

/** What the reports read. Other keys pass through, since a later release may add some. */
async function faultOf(data: unknown): Promise<string | undefined> {
  const { z } = await import("zod");
  const [text, positive] = [z.string(), z.number().positive()];
  const time = z.object({ seconds: positive, rounds: z.array(positive).min(1) }).optional();
  const failure = text.optional();
  const workload = z.object({
    name: text,
    types: z.record(text, text),
    sizes: z.record(text, z.number()),
    floorSeconds: z.number().optional(),
    baselines: z.array(z.object({ name: text, kind: text, time, failure, error: z.number().optional() })),
    error: z.number().optional(),
    time,
    failure,
  });
  const ceiling = z.object({ perSecond: positive });
  const { error } = z
    .object({
      format: z.literal(RESULTS_FORMAT),
      date: text,
      provider: text,
      target: text,
      device: z.enum(["cpu", "gpu"]),
      emulated: z.boolean(),
      machine: z.record(text, text),
      ceilings: z.object({ bytes: ceiling.optional(), matrixFlops: z.record(text, ceiling) }),
      operators: z.array(z.object({ name: text, workloads: z.array(workload), failure })),
    })
    .safeParse(data);
  return error && `\`${error.issues[0].path.join(".") || "format"}\` is missing or wrong`;
}

/** `path` is a results.json, or the folder that holds one. */
export async function loadResults(path: string): Promise<Results> {
  const remedy = "Name a results.json that `einkorn bench` wrote.";
  const bytes = await attempt(`read ${path}`, remedy, async () =>
    readFile((await stat(path)).isDirectory() ? join(path, "results.json") : path),
  );
  let data: Results;
  try {
    data = JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    throw new EinkornError(`Cannot use ${path}: it is not JSON. ${remedy}`);
  }
  if (data?.format > RESULTS_FORMAT) throw new EinkornError(`Cannot use ${path}: a later release of Einkorn wrote it.`);
  const fault = await faultOf(data);
  if (fault) throw new EinkornError(`Cannot use ${path}: ${fault}. ${remedy}`);
  return { ...data, summary: summarize(data.operators) };
}

function setupOf({ provider, target, emulated, deterministic = false, machine }: Results): string {
  return JSON.stringify([provider, target, emulated, deterministic, machine.Processor, machine.device]);
}

/** Joins runs of one provider on one kind of machine that have no operator in common. */
export function joinParts(runs: readonly Results[]): Results[] {
  const joined: Results[] = [];
  for (const run of runs) {
    const names = new Set(run.operators.map(({ name }) => name));
    const at = joined.findIndex(
      (other) => setupOf(other) === setupOf(run) && !other.operators.some(({ name }) => names.has(name)),
    );
    if (at < 0) {
      joined.push(run);
      continue;
    }
    const first = joined[at];
    const operators = [...first.operators, ...run.operators];
    joined[at] = {
      ...first,
      command: [first.command, run.command].filter(Boolean).join("; ") || undefined,
      machine: { ...run.machine, ...first.machine },
      otherLoad: Math.max(first.otherLoad ?? 0, run.otherLoad ?? 0),
      ceilings: { ...first.ceilings, matrixFlops: { ...run.ceilings.matrixFlops, ...first.ceilings.matrixFlops } },
      operators,
      summary: summarize(operators),
    };
  }
  return joined;
}
