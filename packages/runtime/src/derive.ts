/** Runs the compiler on one operator, in the mode that was asked for and with the tuning records that fit it. */

import { join } from "node:path";
import { loadProvider } from "@einkorn/backends";
import { type Compilation, compile, flagsOf, type Target } from "@einkorn/compiler";
import { EinkornError, type Operator } from "@einkorn/spec";
import { readRecord, recordFiles, recordKey, recordsFolder } from "./tuning/records.ts";

export interface ScheduleOptions {
  /** Gives the same bits on every run, and for a row whatever the batch around it. Tuning records are not used. */
  readonly deterministic?: boolean;
  /** The folder of tuning records, or false for none. The default is `EINKORN_RECORDS`, or else one in the cache. */
  readonly records?: string | false;
}

export interface DeriveOptions extends ScheduleOptions {
  /** Gives each definition a loop nest of its own: the baseline that shows what fusion gains. */
  readonly unfused?: boolean;
  /** Whether the operator's last param is that of `withTuningParam`. */
  readonly tunable?: boolean;
}

export interface Derivation extends Compilation {
  /** How many records changed the plan. */
  readonly records: number;
  /** What its records are filed under. It is always there for a tunable operator. */
  readonly key?: string;
}

export async function derive(
  operator: Operator,
  provider: string,
  target: Target,
  { unfused, deterministic, records, tunable }: DeriveOptions,
): Promise<Derivation> {
  if (deterministic && tunable) {
    throw new EinkornError("Tuning changes the order of sums, so deterministic kernels cannot be tuned. Choose one.");
  }
  if (tunable && target.kind === "scratchpad") {
    throw new EinkornError(
      `Kernels for ${target.name} cannot be tuned, since their blocks are planned to fill its memory.`,
    );
  }
  const plain = tunable ? { ...operator, params: operator.params.slice(0, -1) } : operator;
  const { wholeTiles, cooperative } = await loadProvider(provider);
  const untuned = compile(plain, target, { unfused, deterministic, wholeTiles, cooperative });
  const folder = records === false || unfused || deterministic ? undefined : recordsFolder(records);
  const files = folder ? await recordFiles(folder) : [];
  if (files.length === 0 && !tunable) return { ...untuned, records: 0 };

  const key = recordKey(provider, target, untuned.plan);
  const own = files.filter((name) => name.startsWith(key));
  const length = plain.sizes.length + flagsOf(plain).length;
  const found = await Promise.all(own.map((name) => readRecord(join(folder as string, name), length)));
  const cases = found.filter(({ settings }) => Object.values(settings).some(Boolean));
  if (cases.length === 0 && !tunable) return { ...untuned, records: 0, key };
  const tuned = compile(operator, target, { tuning: { cases, open: tunable }, wholeTiles, cooperative });
  const notes = cases.map(({ bucket, settings }) => {
    const sizes = plain.sizes.map(({ name }, at) => `${name} to ${bucket[at]}`).join(", ");
    return `Where sizes round up (${sizes}), a tuning record sets ${describeSettings(settings)}.`;
  });
  return { ...tuned, notes: [...tuned.notes, ...notes], records: cases.length, key };
}

export function describeSettings(settings: Readonly<Record<string, number>>): string {
  const changes = Object.entries(settings).filter(([, step]) => step !== 0);
  const shown = changes.map(([knob, step]) => {
    if (knob.endsWith(".stages")) return `${knob} ${step > 0 ? "+" : "-"}${Math.abs(step)}`;
    return `${knob} ${step > 0 ? "×" : "÷"}${2 ** Math.abs(step)}`;
  });
  return shown.join(", ");
}
