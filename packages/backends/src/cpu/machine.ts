/** The shapes of vectors and register blocks on a target. */

import type { CpuTarget } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";

/** For operands of a type, the type that dot-product instructions take them in, a few to a word of 32 bits. */
export type Words = Partial<Record<DType, DType>>;

export interface Machine {
  /** The lanes of every vector. */
  readonly lanes: number;
  /** A matrix product keeps this many rows of this many vectors of its result in registers. */
  readonly blockRows: number;
  readonly blockVectors: number;
  /** Up to this many rows of a result, packing the right operand costs more than it saves. With 0, every product takes one way. */
  readonly fewRows: number;
  /** Given only by a provider that has the routines `packWords…`. */
  readonly words?: Words;
  /** Whether the provider has the routine `gatherRows`. */
  readonly gathersRows?: boolean;
  /** Whether it has the primitive `compress`. */
  readonly compresses?: boolean;
}

export function machineOf(target: CpuTarget): Machine {
  const blockVectors = target.vectorRegisters >= 32 ? 4 : 2;
  // One row of the right operand and two broadcasts of the left need registers too.
  const blockRows = Math.min(6, Math.floor((target.vectorRegisters - blockVectors - 2) / blockVectors));
  return { lanes: target.vectorBytes / 4, blockRows, blockVectors, fewRows: 2 * blockRows };
}

/** The columns of one panel of a packed operand. */
export const panelOf = ({ blockVectors, lanes }: Machine): number => blockVectors * lanes;
