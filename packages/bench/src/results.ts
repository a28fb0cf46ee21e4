/** What `bench` writes to results.json. A later release may add keys; one that changes a key raises `format`. */

import type { DType, TypeBinding } from "@einkorn/spec";
import type { Verification } from "./verify/index.ts";

export const RESULTS_FORMAT = 1;

export type Device = "cpu" | "gpu";

export interface Time {
  /** The median time of one call. */
  readonly seconds: number;
  /** The median of each round, which shows the noise. */
  readonly rounds: readonly number[];
  readonly samples: number;
}

/** Something that the generated kernels are compared with. It has a time or a failure. */
export interface Baseline {
  readonly name: string;
  /** `outside` is a library other than PyTorch. */
  readonly kind: "pytorch" | "outside" | "unfused";
  /** For an outside peer: the library's name and version. */
  readonly library?: string;
  readonly time?: Time;
  /** How far its result is from the PyTorch reference's. Left out where it was not compared. */
  readonly error?: number;
  readonly failure?: string;
}

export interface Cost {
  readonly bytes: number;
  readonly flops: number;
  readonly matrixFlops: number;
  /** Those of `matrixFlops` that are on integers. */
  readonly integerMatrixOps?: number;
}

export interface WorkloadResult {
  readonly name: string;
  readonly types: TypeBinding;
  readonly sizes: Readonly<Record<string, number>>;
  /** Each value as text, since JSON holds neither 64-bit integers nor infinities. */
  readonly params: Readonly<Record<string, string>>;
  readonly cost?: Cost;
  /** The least time that the ceilings allow. */
  readonly floorSeconds?: number;
  /** Left out after a failure. */
  readonly time?: Time;
  readonly error?: number;
  readonly baselines: readonly Baseline[];
  /** The outside libraries that the spec has a peer for, and that are not installed. */
  readonly absent?: readonly string[];
  /** The best PyTorch time over ours. */
  readonly lead?: number;
  readonly failure?: string;
}

export interface OperatorResult {
  readonly name: string;
  readonly summary: string;
  readonly spec: string;
  readonly generated?: { readonly file: string; readonly source: string; readonly notes: readonly string[] };
  /** How many tuning records changed its plans. */
  readonly records?: number;
  readonly verification?: Verification;
  readonly workloads: readonly WorkloadResult[];
  /** Why it was not timed, where that is a fault. */
  readonly failure?: string;
}

export interface Ceiling {
  readonly perSecond: number;
  /** Whose kernel reached it. */
  readonly by: string;
}

export interface Ceilings {
  readonly bytes?: Ceiling;
  readonly matrixFlops: Readonly<Partial<Record<DType, Ceiling>>>;
}

export interface Ratios {
  /** The geometric mean, with each ratio capped. */
  readonly mean: number;
  readonly worst: number;
  readonly worstCase: string;
  readonly cases: number;
}

export interface Summary {
  /** Operators and workloads that failed or were wrong. */
  readonly failures: number;
  readonly lead?: Ratios;
  /** Over the best of PyTorch and the outside libraries, where one of those was timed. */
  readonly overPeers?: Ratios;
  readonly overUnfused?: Ratios;
}

export interface Results {
  readonly format: typeof RESULTS_FORMAT;
  readonly date: string;
  readonly provider: string;
  readonly target: string;
  readonly device: Device;
  /** An emulated provider is verified and never timed. */
  readonly emulated: boolean;
  readonly deterministic?: boolean;
  /** The command line that makes this run. */
  readonly command?: string;
  /** Hardware and versions, by label. */
  readonly machine: Readonly<Record<string, string>>;
  /** For times on a CPU: the share of the processors that other programs used just before the run. */
  readonly otherLoad?: number;
  readonly ceilings: Ceilings;
  readonly operators: readonly OperatorResult[];
  readonly summary: Summary;
}
