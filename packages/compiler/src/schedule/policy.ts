/** The sizes that a family of machines likes. A policy gives host expressions, which the plan evaluates at each call. */

import type { DType } from "@einkorn/spec";
import type { Expr } from "../expr/node.ts";
import type { Host } from "../plan/host.ts";

/**
 * `map` has no reduction, `transpose` has two contiguous axes, `whole` holds rows for several passes,
 * `reduce` streams a reduction, and `columns` streams one across the contiguous axis. `state` is the carried tile
 * of a recurrence, `coupled` one whose step holds a reduction, and `sort` a row of keys.
 */
export type TileKind = "map" | "transpose" | "whole" | "reduce" | "columns" | "state" | "coupled" | "sort";

export interface ProductShape {
  readonly rows: Expr;
  readonly columns: Expr;
  readonly depth: Expr;
  /** How many such products there are. */
  readonly batches: Expr;
  readonly operands: DType;
  /** How many products share the tile. */
  readonly count: number;
  /** Whether an operand's tile is computed or gathered, and not just copied. */
  readonly computed: boolean;
  /** Whether the right operand is decoded from what is stored, as quantised weights are. */
  readonly decoded: boolean;
  /** Whether one side comes in patches, which the copy engine loads. */
  readonly patched?: boolean;
  /** Whether the right operand is contiguous along the columns, and not along the depth. */
  readonly columnsContiguous: boolean;
}

/** A product whose left operand is itself a product over `inner` elements. `depth` is the outer sum's. */
export interface NestedShape extends ProductShape {
  readonly inner: Expr;
  /** Whether `inner` and `columns` are each covered by one tile. */
  readonly whole: boolean;
  /** Whether the outer reduction is a product too. */
  readonly wide: boolean;
  /** Whether the outer sum's range depends on the row. */
  readonly triangular: boolean;
  /** For an outer sum that carries no maximum: whether each step loads values that all rows and columns share. */
  readonly plain?: { readonly loadsVectors: boolean };
}

export interface ProductBlocks {
  readonly rows: Expr;
  readonly columns: Expr;
  readonly depth: Expr;
  /** For a nested product that is not whole. */
  readonly inner?: Expr;
  readonly warps: Expr;
  readonly stages: Expr;
  readonly band?: Expr;
  readonly mostPrograms?: Expr;
}

/** `batches` times `chains` independent linear recurrences, each of `state` elements. */
export interface StepsShape {
  readonly steps: Expr;
  readonly chains: Expr;
  readonly batches: Expr;
  readonly state: Expr;
  /** Whether memory is contiguous along the steps, and not along the chains. */
  readonly contiguous: boolean;
}

export type StepsBlocks = Readonly<Record<"steps" | "chains" | "warps" | "stages", Expr>>;

/** A length that the scheduler fixes, such as that of a sorted run, under the policy's `shrink`. */
export const shrunk = ({ shrink }: BlockPolicy, length: number): number => Math.max(4, length / (shrink ?? 1));

export interface BlockPolicy {
  /** A power of two that divides the lengths that the scheduler fixes. Only tests set it. */
  readonly shrink?: number;
  /** The block that covers an extent. Unless `exact`, few distinct blocks matter more than a snug one. */
  cover(extent: Expr, exact: boolean): Expr;
  /** How many elements a tile should hold. */
  elements(kind: TileKind): number;
  /** The most elements of a row, of a product's short axis and of a recurrence's state that stay on the chip. */
  readonly most: { readonly row: number; readonly width: number; readonly state: number };
  /** The shortest block of a contiguous axis that uses memory well. */
  readonly shortestRun: number;
  /** How many programs keep the machine busy. */
  programs(host: Host): Expr;
  /** Changes the block that was chosen for an axis with a loop or a grid. Only tuning sets it. */
  tile?(block: Expr, kind: TileKind, axis: "lanes" | "rows", covering: Expr): Expr;
  warps(elements: Expr, kind: TileKind): Expr;
  /** Into how many parts to split each of `rows` reductions of `length` elements. 1 is no split. */
  splitRows(rows: Expr, length: Expr, host: Host): Expr;
  /** The same for a grid of `tiles` matrix products. With `waits`, each step waits for an operand to be computed. */
  splitProducts(tiles: Expr, depth: Expr, waits: boolean, host: Host): Expr;
  product(shape: ProductShape, host: Host): ProductBlocks;
  nested(shape: NestedShape, host: Host): ProductBlocks;
  /** Where linear recurrences run as scans over tiles of steps. */
  steps?(shape: StepsShape): StepsBlocks;
  /** Where programs can share out a row: the run that each holds, if the kernel loads so many tensors along it. */
  team?(tensors: number, scans: boolean): { elements: number; warps: Expr };
  /** Where programs keep column totals while they loop over rows of this block. */
  totals?(block: Expr): Readonly<Record<"programs" | "warps" | "stages", Expr>>;
  /** Where long rows are read twice: how many programs may run if the second pass is to hit the cache. */
  rereading?(rowBytes: Expr): { programs: Expr; warps: Expr; elements: number };
}
