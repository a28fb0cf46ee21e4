/** Prints an access whose rows are a patch as one copy, for the calls where its tensor allows that. */

import type { Access, Axis, Value } from "@einkorn/compiler";
import { atom, type Code, call } from "../python/expression.ts";
import { pythonTuple } from "../python/names.ts";
import { resolved } from "./boxes.ts";
import { rereadBuffers, sameValue } from "./facts.ts";
import type { ValuePrinter } from "./values.ts";

const ONE: Value = { kind: "literal", type: "index", axes: [], value: 1n };

export interface PrintedPatch {
  /** The parameter that holds the descriptor, or `None`. */
  readonly name: string;
  readonly axes: readonly [rows: Axis, columns: Axis];
  corner(): Code;
}

/** The columns are the tensor's whole last axis, and every other index is a side of the patch or a scalar. */
export function patchParameter(access: Access, isStore: boolean, values: ValuePrinter): PrintedPatch | undefined {
  const { scope } = values;
  const { patch, buffer, indices, mask } = access;
  if (!patch || mask || !scope.options.tensorCopy || rereadBuffers(scope.facts.statements).has(buffer))
    return undefined;
  const last = resolved(indices[indices.length - 1], scope);
  if (last.kind !== "lane" || last.axis === patch.axis) return undefined;
  const { start, statement } = scope.placed(last.axis);
  const sides = indices
    .slice(0, -1)
    .map((index, at) => patch.sides.find(({ dimension }) => dimension === at) ?? { start: index, block: ONE });
  const isWhole = sameValue(resolved(statement.stop, scope), buffer.shape[indices.length - 1]);
  if (!isWhole || sides.some((side) => side.start.axes.length > 0)) return undefined;
  const name = scope.names.fresh(`${buffer.name}_patch`);
  scope.patches.push({ name, buffer, blocks: [...sides.map(({ block }) => block), last.axis.block], isStore });
  const corner = (): Code =>
    atom(
      pythonTuple(
        [...sides.map((side) => values.print(side.start)), start].map((each) => call("ek.coordinate", each).text),
      ),
    );
  return { name, axes: [patch.axis, last.axis], corner };
}
