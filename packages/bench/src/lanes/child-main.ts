/** The entry of the processes that `Child` starts. */

import { closeProviders } from "@einkorn/runtime";
import { parseSpec, type Spec } from "@einkorn/spec";
import { messageOf } from "../measure/message.ts";
import { type Job, pickJobs, type RunOptions } from "../options.ts";
import type { Device } from "../results.ts";
import { Rig } from "../tune/rig.ts";
import type { Reply, Request } from "./child.ts";
import { type Lane, Station } from "./station.ts";

export interface Setup {
  readonly specs: readonly Pick<Spec, "source" | "file">[];
  readonly device: Device;
  readonly options: RunOptions;
}

function reply(message: Reply): void {
  if (process.connected) process.send?.(message);
}

function jobsOf({ specs, device, options }: Setup): Job[] {
  const parsed = specs.map(({ source, file }) => parseSpec(source, file));
  return pickJobs(parsed, device, options);
}

const SERVICES = {
  station: (setup: Setup): Lane => new Station(jobsOf(setup), setup.device, setup.options, (step) => reply({ step })),
  rig: (setup: Setup): Rig => new Rig(jobsOf(setup), setup.device, setup.options),
};

export type Services = typeof SERVICES;

let served: Record<string, (...args: readonly unknown[]) => Promise<unknown>> | undefined;

process.on("message", async ({ service, setup, method, args }: Request) => {
  try {
    served ??= SERVICES[service](setup as Setup) as never as NonNullable<typeof served>;
    const result = await served[method](...args);
    if (method === "close") await closeProviders();
    reply({ result });
  } catch (error) {
    reply({ error: messageOf(error) });
  }
});
// It leads a process group, which holds the compilers and the Python that it has started.
process.on("disconnect", () => process.kill(0, "SIGKILL"));
