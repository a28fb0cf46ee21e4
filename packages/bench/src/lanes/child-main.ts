/** The entry of the processes that `Child` starts. */

import { closeProviders } from "@einkorn/runtime";
import { parseSpec, type Spec } from "@einkorn/spec";
import { messageOf } from "../measure/workload.ts";
import { pickJobs, type RunOptions } from "../options.ts";
import type { Device } from "../results.ts";
import type { Reply, Request } from "./child.ts";
import { type Lane, Station } from "./station.ts";

interface StationSetup {
  readonly specs: readonly Pick<Spec, "source" | "file">[];
  readonly device: Device;
  readonly options: RunOptions;
}

function reply(message: Reply): void {
  if (process.connected) process.send?.(message);
}

const SERVICES = {
  station({ specs, device, options }: StationSetup): Lane {
    const parsed = specs.map(({ source, file }) => parseSpec(source, file));
    return new Station(pickJobs(parsed, device, options), device, options, (step) => reply({ step }));
  },
};

export type Services = typeof SERVICES;

let served: Record<string, (...args: readonly unknown[]) => Promise<unknown>> | undefined;

process.on("message", async ({ service, setup, method, args }: Request) => {
  try {
    served ??= SERVICES[service](setup as never) as never as NonNullable<typeof served>;
    const result = await served[method](...args);
    if (method === "close") await closeProviders();
    reply({ result });
  } catch (error) {
    reply({ error: messageOf(error) });
  }
});
process.on("disconnect", () => process.exit());
