/** Lowers the expressions that need statements of their own: reductions, scans and sorts. */

import { largestKey } from "../equations/order.ts";
import type { Scan, Sort } from "../expr/node.ts";
import type { Heavy } from "../expr/structure.ts";
import type { Axis, Value } from "../tile/value.ts";
import { bindWhole } from "./loops.ts";
import type { Lowering } from "./lowering.ts";
import { castTo, literal, read } from "./make-value.ts";
import { lowerReduction } from "./reductions.ts";
import type { Binding, Scope, Tile } from "./scope.ts";
import { identityValue, masked, paddingOf, spread } from "./terms.ts";

function lowerScan(lowering: Lowering, node: Scan, home: Scope): Value {
  const { op, index, reverse } = node;
  const { value: lane, tile } = home.lookup(index) as Binding;
  const { axis, whole } = tile as Tile;
  const type = op === "sum" ? lowering.typeOf(node, home) : node.type;
  const axes = home.axesOf(node.free);
  const name = node.label?.name ?? "running";
  if (!whole && !home.bindings.has(index)) throw new Error("A scan is not in the innermost loop.");
  const carry = lowering.state(
    `${name}_carry`,
    identityValue(op, type),
    axes.filter((other) => other !== axis),
    whole ? home : (home.parent as Scope),
  );
  const padding = paddingOf(lowering, index, home);
  const value = spread(masked(padding, castTo(type, lowering.value(node.body, home)), identityValue(op, type)), lane);
  const target = lowering.variable(name, type, axes);
  lowering.quote(node.label?.text, home);
  home.body.push({ kind: "scan", target, op, axis, value, carry, reverse });
  return read(target);
}

function lowerSort(lowering: Lowering, node: Sort, home: Scope): Value {
  const { index, narrow } = node;
  const scope = home.inline();
  bindWhole(lowering, index, scope);
  const { value: lane } = scope.lookup(index) as Binding;
  const key = castTo("i64", lowering.value(node.key, scope));
  const keys = spread(masked(paddingOf(lowering, index, scope), key, literal("i64", largestKey(narrow))), lane);
  const target = lowering.variable("order", lane.type, home.axesOf(node.free));
  const ranks: Axis = lowering.value(node.rank, home).axes[0];
  home.body.push({ kind: "sort", target, axis: lane.axes[0], ranks, keys, narrowKeys: narrow });
  return read(target);
}

export function lowerHeavy(lowering: Lowering, node: Heavy, home: Scope): Value {
  switch (node.kind) {
    case "reduce":
      return lowerReduction(lowering, node, home);
    case "scan":
      return lowerScan(lowering, node, home);
    case "sort":
      return lowerSort(lowering, node, home);
  }
}
