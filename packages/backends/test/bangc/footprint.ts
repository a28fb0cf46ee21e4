/** Works out, as a launcher would, what a kernel needs of local memory. */

import type { Kernel, ScratchpadTarget } from "@einkorn/compiler";
import { INSTRUCTIONS } from "../../src/bangc/instructions.ts";
import type { Expression } from "../../src/cpu/index.ts";
import { lowerTask } from "../../src/scratchpad/index.ts";

const OPERATIONS: Record<string, (a: number, b: number) => number> = {
  add: (a, b) => a + b,
  mul: (a, b) => a * b,
  quot: (a, b) => Math.trunc(a / b),
  max: Math.max,
  le: (a, b) => Number(a <= b),
  and: (a, b) => a & b,
};

export function footprint(kernel: Kernel, target: ScratchpadTarget, symbols: ReadonlyMap<string, unknown>) {
  const given = { local: "local", weights: "weights", task: "task", tasks: "tasks", programs: "programs" };
  const task = lowerTask(kernel, true, {
    target,
    instructions: INSTRUCTIONS,
    isDense: () => true,
    spell: String,
    given,
  });
  const known = new Map<string, number>();
  const compute = (expression: Expression): number => {
    if (expression.kind === "literal") return Number(expression.value);
    if (expression.kind === "name") return known.get(expression.name) ?? Number.NaN;
    const [a, b] = expression.operands.map(compute);
    return OPERATIONS[expression.op](a, b);
  };
  for (const { name, argument } of task.parameters) {
    if (argument.kind === "symbol") known.set(name.name, Number(symbols.get(argument.name)));
  }
  for (const code of task.setup) if (code.kind === "declare") known.set(code.name.name, compute(code.value));
  return { fits: compute(task.fits) === 1, bytes: compute(task.localBytes), task };
}
