/** How a plan starts a kernel. A provider whose kernels are in another language replaces this part of the host. */

import type { Buffer, Kernel } from "@einkorn/compiler";
import {
  type Argument,
  allCode,
  type Code,
  type LoweredKernel,
  type LowerOptions,
  lowerKernel,
  type Machine,
} from "../cpu/index.ts";
import { printArguments, printKernel } from "./print-kernel.ts";
import { identifier } from "./text.ts";

export type RoutineCall = Code & { kind: "routine" };

/** A launch as the plan sees it. Values are C, in which `call` is the call. */
export interface LaunchSite {
  readonly operator: string;
  /** For the kernel's function. It is unique within the operator. */
  readonly name: string;
  readonly narrow: string;
  readonly programs: string;
  readonly work: string;
  isDense(buffer: Buffer): boolean;
  passed(argument: Argument): string;
}

export interface PrintedLaunch {
  /** C that goes before the plan. */
  readonly definitions: readonly string[];
  /** Statements of the plan, and then a call that gives whether the kernel succeeded. */
  readonly lines: readonly string[];
  readonly call: string;
  /** What the definitions use of the C runtime. */
  readonly routines: readonly RoutineCall[];
}

export interface KernelLanguage {
  /** Where kernels see a device's memory: the header with the functions `ek_device_…` that the plan runs under. */
  readonly deviceHeader?: string;
  launch(kernel: Kernel, site: LaunchSite): PrintedLaunch;
}

/** Gives the `ek_kernel` of that name, which reads its arguments from that structure. */
export type KernelPrinter = (name: string, structure: string, kernel: LoweredKernel, general: boolean) => string;

/** Runs a kernel's vector loops, or their general form, on the call's threads. */
export function launchOnThreads(
  kernel: Kernel,
  { name, narrow, programs, work, isDense, passed }: LaunchSite,
  lowering: Omit<LowerOptions, "isDense">,
  print: KernelPrinter,
): PrintedLaunch {
  const structure = `${name}_arguments`;
  const fast = lowerKernel(kernel, true, { ...lowering, isDense });
  const general = narrow === "true" ? undefined : lowerKernel(kernel, false, { ...lowering, isDense });
  const definitions = [printArguments(structure, fast), print(name, structure, fast, false)];
  if (general) definitions.push(print(`${name}_general`, structure, general, true));
  const fields = fast.parameters.map(({ name, argument }) => `    .${name.name} = ${passed(argument)},`);
  const chosen = general ? `(${narrow}) ? ${name} : ${name}_general` : name;
  return {
    definitions,
    lines: [`const struct ${structure} arguments = {`, ...fields, "};"],
    call: `ek_launch(call, ${chosen}, &arguments, ${programs}, ${work})`,
    routines: allCode([...fast.body, ...(general?.body ?? [])]).filter((code) => code.kind === "routine"),
  };
}

export function kernelsInC(machine: Machine): KernelLanguage {
  return { launch: (kernel, site) => launchOnThreads(kernel, site, { machine, spell: identifier }, printKernel) };
}
