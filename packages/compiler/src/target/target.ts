/** All that the passes know of hardware. */

export interface CpuTarget {
  readonly kind: "cpu";
  readonly name: string;
  readonly architecture: "x86_64" | "aarch64" | "other";
  /** The instruction sets that generated code may use, such as `avx2`. */
  readonly features: readonly string[];
  readonly vectorBytes: number;
  readonly vectorRegisters: number;
  /** The data caches of one core. */
  readonly l1Bytes: number;
  readonly l2Bytes: number;
}

export interface GpuTarget {
  readonly kind: "gpu";
  readonly name: string;
  /** CUDA's compute capability, times ten. */
  readonly capability: number;
  readonly multiprocessors: number;
  /** The most that one program may use. */
  readonly sharedMemoryBytes: number;
  /** The 32-bit registers of one multiprocessor. */
  readonly registers: number;
  readonly l2Bytes: number;
  /** Whether it has an engine that copies whole boxes of a tensor (TMA). */
  readonly tensorCopy: boolean;
}

export type Target = CpuTarget | GpuTarget;
