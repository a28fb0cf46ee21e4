/** How one kernel runs its equations: what is in the grid, what is looped, and what is a tile. */

import type { Expr, Index, Tensor } from "../expr/node.ts";

/** A grid index whose range depends on another. Its tiles, over all values of that one, form a flat list. */
export interface Ragged {
  readonly owner: Index;
  readonly run: Index;
  /** For each value of `owner`, the number of tiles up to and with its own. */
  readonly through: Tensor;
  /** An index over the owners, with its block, for finding the owner of a tile. */
  readonly search: Index;
}

/** A step as `factor * previous + term`. Where `restart` holds, the step before is not read. */
export interface LinearStep {
  readonly factor: Expr;
  readonly term: Expr;
  readonly restart: Expr;
  /** Whether the state after the last step is read. */
  readonly readsLast: boolean;
}

/** For each tile of `row`, known by its first position, the blocks of `index` in which all the `terms` may hold. */
export interface SparseBlocks {
  readonly row: Index;
  readonly index: Index;
  readonly terms: readonly Expr[];
  count(start: Expr): Expr;
  block(start: Expr, turn: Expr): ListedBlock;
}

export interface ListedBlock {
  readonly first: Expr;
  /** Whether a term fails anywhere in it. */
  readonly masked: Expr;
  /** Whether any row of the tile uses a position. */
  isUsed?(position: Expr): Expr;
  /** Whether a row has a term in the block. */
  isServed?(row: Expr): Expr;
}

/** Programs that each hold one run of a row. Each reduces its own run, and gets the others' results from `slots`. */
export interface Team {
  readonly member: Index;
  /** The row's indices, and how many runs there are along each. */
  readonly indices: readonly Index[];
  readonly counts: readonly Expr[];
  /** Whether the first member has the last run. */
  readonly descending: boolean;
  readonly slots: Tensor;
  /** In the order in which they become known. */
  readonly published: readonly { readonly value: Expr; readonly at: Expr }[];
}

/** Each program adds up `term` over its rows, into its own row of `tensor`. */
export interface ColumnTotal {
  readonly tensor: Tensor;
  readonly column: Index;
  readonly term: Expr;
}

/** An index each of whose tiles, of `size` lanes, runs over a box of other indices in row-major order. */
export interface Patches {
  readonly row: Index;
  readonly size: Expr;
  /** For each of those: its value, the box's length along it, and the step, which is 1, by which an operand follows it. */
  readonly sides: readonly Readonly<Record<"position" | "block" | "step", Expr>>[];
}

export interface Tiling {
  /** The tiled indices, slowest in memory first. Any other index takes one value at a time. */
  readonly blocks: ReadonlyMap<Index, Expr>;
  /** Those that one tile covers. They need no loop, so what is loaded along them is loaded once. */
  readonly whole: ReadonlySet<Index>;
}

export interface Schedule extends Tiling {
  /** Indices of the domain, slowest first. */
  readonly grid: readonly Index[];
  /** The rest of the domain but the whole indices, outermost first. */
  readonly loops: readonly Index[];
  readonly ragged?: Ragged;
  readonly sparse?: SparseBlocks;
  readonly team?: Team;
  readonly patches?: Patches;
  /** A constant that the stop of this index's loop is never under, which tells a compiler that the loop is entered. */
  readonly entered?: { readonly index: Index; readonly least: Expr };
  readonly totals?: readonly ColumnTotal[];
  /** Walks the last grid index for this many values of the others together, so that they share the cache. */
  readonly band?: Expr;
  /** Walks the last grid index downward, where its later tiles take longer. */
  readonly downward?: boolean;
  /** The most programs to launch. Each then takes several tiles in turn. */
  readonly mostPrograms?: Expr;
  /** Whether sums over two tiled axes go to the matrix unit. */
  readonly products?: boolean;
  /** Whether a row's second pass should find the row in the cache. */
  readonly rereads?: boolean;
  /** Whether a recurrence keeps its state in registers from step to step, and its scratch is never stored. */
  readonly carries?: boolean;
  /** For a carried recurrence whose steps are tiled. */
  readonly linear?: LinearStep;
  readonly warps: Expr;
  readonly stages: Expr;
}
