/** What every provider offers. */

import type { Gradient, Plan, Target } from "@einkorn/compiler";
import type { Arguments, Spec, Tensor } from "@einkorn/spec";
import type { PythonWorker } from "./python/worker.ts";

/** An operator with a plan for each binding of its type variables that is to be built. */
export interface Unit {
  readonly spec: Spec;
  readonly plans: readonly Plan[];
  /** For a Python package. The operators that it names are further units. */
  readonly gradient?: Gradient;
  /** For one of those, the name of the operator whose gradient it serves. */
  readonly derivedFrom?: string;
  /** In a package that can tune itself: the spec without its tuning param, and what each plan's records need. */
  readonly tuning?: {
    readonly plain: Spec;
    readonly variants: readonly { readonly key: string; readonly knobs: readonly string[] }[];
  };
}

export interface PrintOptions {
  readonly target: Target;
  /** The name of a Python package to write, as the folder of that name, with what pip needs to install it. */
  readonly python?: string;
  /** Asks a provider that would compile gradients at their first use to do so now. */
  readonly prebuildGradients?: boolean;
}

/** File contents by relative path. */
export type Files = ReadonlyMap<string, string>;

export interface Timing {
  /** The median time of one call. */
  readonly seconds: number;
  readonly samples: number;
}

export interface LaunchOptions {
  /** Tensors to write in place of new ones, by name. */
  readonly outputs?: Readonly<Record<string, Tensor>>;
  /** Runs kernels of this process on another thread, so that the event loop goes on. */
  readonly background?: boolean;
}

/** In `worker`, the function `prepare(**arguments, params)` of `file` gives a function from tensors to a call. */
export interface OnDevice {
  readonly worker: PythonWorker;
  readonly file: string;
  readonly arguments: object;
}

/** A built operator, ready to call. */
export interface Loaded {
  /**
   * Gives the outputs and the inouts by name, the latter updated in place. Throws `ArgumentError` or `RunError`.
   * Only a provider with `prepare` need heed `options`.
   */
  call(input: Arguments, options?: LaunchOptions): Promise<Record<string, Tensor>>;
  /** For a provider that runs in this process: a call with its arguments and outputs fixed, to be timed. */
  prepare?(input: Arguments, outputs?: LaunchOptions["outputs"]): () => void;
  /** For a provider that runs on a device: how Python calls it there, on tensors that stay there. */
  readonly onDevice?: OnDevice;
}

export interface Health {
  /** How its kernels would run here. An emulated provider never reports a speed. */
  readonly runs: "hardware" | "emulated" | "unavailable";
  /** Versions of its tools, and the name of its device. */
  readonly details: Readonly<Record<string, string>>;
  /** What is missing, and how to get it. */
  readonly remedy?: string;
}

export interface Provider {
  readonly name: string;
  readonly defaultTarget: string;
  /** Whether builds that are asked for at one time cost much less than one after another. */
  readonly buildsTogether?: boolean;
  /** Whether, on a CPU, it takes whole padded tiles as a GPU does. */
  readonly wholeTiles?: boolean;
  /** Whether it prints the accesses that are `shared` between running programs. */
  readonly cooperative?: boolean;
  /** Standalone source. It needs no toolchain and no device. */
  print(units: readonly Unit[], options: PrintOptions): Files;
  /** The file of `print` that holds an operator's kernels, for people to read. */
  kernelFile(unit: Unit, options: PrintOptions): string;
  /** Runs the toolchain on what `print` gave, once that is written to `folder`. */
  build(folder: string, units: readonly Unit[], options: PrintOptions): Promise<void>;
  /** Loads one operator from a folder that was printed and built, with no `python` option, for that unit alone. */
  load(folder: string, unit: Unit, options: PrintOptions): Promise<Loaded>;
  /** Loads an operator, in all its types, from any build. A provider that can gets a Node module in its builds. */
  loadBuilt?(folder: string, spec: Spec): Promise<Loaded>;
  /** What, beside the printed files, a build depends on: it goes into the key of the cache. */
  toolchainKey(): Promise<string>;
  doctor(): Promise<Health>;
  /** Installs what can be installed, reporting progress by line. */
  setup(log: (line: string) => void): Promise<void>;
  /** Ends any process that it started. */
  close(): Promise<void>;
}
