/** All that the passes know of hardware. */

interface Device {
  /** At 32, kernels have no form with wider indices, and a call that would need one is refused. */
  readonly indexBits?: 32 | 64;
}

export interface CpuTarget extends Device {
  readonly kind: "cpu";
  readonly name: string;
  readonly architecture: "x86_64" | "aarch64" | "riscv64" | "other";
  /** The instruction sets that generated code may use, such as `avx2`. */
  readonly features: readonly string[];
  readonly vectorBytes: number;
  readonly vectorRegisters: number;
  /** The data caches of one core. */
  readonly l1Bytes: number;
  readonly l2Bytes: number;
}

export interface GpuTarget extends Device {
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

/** Cores that compute only on local memory, which they fill by explicit copies. */
export interface ScratchpadTarget extends Device {
  readonly kind: "scratchpad";
  readonly name: string;
  readonly architecture: string;
  readonly cores: number;
  /** What a kernel may use of one core's memory for vectors, and of that for a product's weights. */
  readonly localBytes: number;
  readonly weightBytes: number;
  readonly alignmentBytes: number;
  /** The columns of a matrix product are a multiple of this. */
  readonly matrixColumns: number;
}

export type Target = CpuTarget | GpuTarget | ScratchpadTarget;
