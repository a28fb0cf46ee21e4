/** The nest of loops that a kernel is built in. A value is computed in the outermost scope that has its indices. */

import type { Expr, Index, Tensor } from "../expr/node.ts";
import type { Statement } from "../tile/program.ts";
import type { Access, Axis, Value } from "../tile/value.ts";

export interface Tile {
  readonly axis: Axis;
  readonly block: Expr;
  /** The first lane's position, and one past the last live lane's. */
  readonly start: Expr;
  readonly end: Expr;
  readonly whole: boolean;
}

export interface Binding {
  readonly value: Value;
  readonly tile?: Tile;
}

export class Scope {
  readonly bindings = new Map<Index, Binding>();
  readonly values = new Map<Expr, Value>();
  /** What will be computed in this scope or within it. Reductions over one range are looked for here. */
  roots: readonly Expr[];
  /** Tensors that change between this scope's turns, so that their loads may not leave it. */
  pinned?: ReadonlySet<Tensor>;
  reuse?: Access["reuse"];

  constructor(
    readonly parent?: Scope,
    readonly body: Statement[] = [],
  ) {
    this.roots = parent?.roots ?? [];
  }

  /** A scope whose statements go straight into this one's body. */
  inline(): Scope {
    return new Scope(this, this.body);
  }

  lookup(index: Index): Binding | undefined {
    return this.bindings.get(index) ?? this.parent?.lookup(index);
  }

  homeOf(expr: Expr, reads: (tensors: ReadonlySet<Tensor>) => boolean): Scope {
    const stays =
      !this.parent ||
      this.values.has(expr) ||
      expr.free.some((index) => this.bindings.has(index)) ||
      (this.pinned && reads(this.pinned));
    return stays ? this : (this.parent as Scope).homeOf(expr, reads);
  }

  /** The tiled ones among the indices, in the order of their axes. */
  tiled(indices: readonly Index[]): { index: Index; tile: Tile }[] {
    const found = indices.flatMap((index) => {
      const tile = this.lookup(index)?.tile;
      return tile ? [{ index, tile }] : [];
    });
    return found.sort((a, b) => a.tile.axis.order - b.tile.axis.order);
  }

  axesOf(indices: readonly Index[]): Axis[] {
    return this.tiled(indices).map(({ tile }) => tile.axis);
  }
}
