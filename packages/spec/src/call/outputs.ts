/** Checks on outputs that the caller supplies. */

import { ArgumentError } from "../errors.ts";
import type { Arguments } from "../tensor.ts";
import { quoted, suggestion } from "../wording.ts";
import { givenTensors } from "./bind-call.ts";
import { checkNoOverlap, checkView } from "./memory.ts";
import type { BoundCall } from "./shapes.ts";

export function checkOutputs(
  { operator, outputShapes }: BoundCall,
  tensors: Arguments["tensors"],
  outputs: Arguments["tensors"],
): void {
  const names = Object.keys(outputShapes);
  for (const [name, output] of Object.entries(outputs)) {
    const declared = operator.tensors.find((tensor) => tensor.name === name && tensor.role === "output");
    if (!declared) {
      const hint = suggestion(name, names, `It has ${quoted(names) || "none"}.`);
      throw new ArgumentError(`\`${operator.name}\` has no output \`${name}\`.${hint}`);
    }
    checkView(name, output);
    const wanted = `${declared.dtype}[${outputShapes[name].join(", ")}]`;
    const given = `${output.dtype}[${output.shape.join(", ")}]`;
    if (given !== wanted) throw new ArgumentError(`The output \`${name}\` must be ${wanted}, but it is ${given}.`);
  }
  for (const name of Object.keys(outputs)) checkNoOverlap("output", name, { ...givenTensors({ tensors }), ...outputs });
}
