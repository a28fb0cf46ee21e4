/** Prints a kernel, and says what its launch must pass. */

import type { Buffer, Kernel, Value } from "@einkorn/compiler";
import { wrapped } from "../python/expression.ts";
import { indent } from "../python/names.ts";
import type { Box } from "./boxes.ts";
import type { Dialect } from "./dialect.ts";
import { KernelFacts } from "./facts.ts";
import { KernelScope } from "./scope.ts";
import { BodyPrinter } from "./statements.ts";
import { tile } from "./tiles.ts";

/** Each stands for one or more of the kernel's parameters, in their order. */
export type KernelArgument =
  /** The pointer and its strides. The last `fixedAxes` axes have extents that are constants of the kernel. */
  | { readonly kind: "buffer"; readonly buffer: Buffer; readonly fixedAxes: number }
  /** The descriptor, or `None`, and whether it is transposed. */
  | { readonly kind: "box"; readonly buffer: Buffer; readonly box: Box; readonly isStore: boolean }
  /** The descriptor of boxes with these sides, or `None`. */
  | { readonly kind: "patch"; readonly buffer: Buffer; readonly blocks: readonly Value[]; readonly isStore: boolean }
  /** The kernel is specialised on whether it is a multiple of `grain`. */
  | { readonly kind: "scalar"; readonly value: Value; readonly grain: number }
  | { readonly kind: "constant"; readonly value: Value };

export interface PrintedKernel {
  readonly parameters: string;
  readonly body: string;
  readonly arguments: readonly KernelArgument[];
  /** The messages of its checks. */
  readonly checks: readonly string[];
}

export function printKernel(kernel: Kernel, dialect: Dialect, options: KernelScope["options"]): PrintedKernel {
  const facts = new KernelFacts(dialect.prepare?.(kernel) ?? kernel);
  const scope = new KernelScope(facts, dialect, options);
  const constant = (name: string): string => `${name}: ${dialect.spelling.constant}`;
  scope.lines.push(...dialect.opening);
  const number = scope.tiles.converted(tile(dialect.programNumber, []), "INDEX");
  const program = scope.assignIfRead(kernel.program.name, number);
  scope.variables.set(kernel.program, program);
  new BodyPrinter(scope).print(facts.kernel.body);

  const entries: [string[], KernelArgument][] = [];
  const isConstant = (size: Value): boolean =>
    size.kind === "literal" || (size.kind === "symbol" && facts.constants.has(size.name));
  for (const [buffer, { name, strides }] of scope.buffers) {
    const fixedAxes = buffer.shape.length - 1 - buffer.shape.findLastIndex((size) => !isConstant(size));
    const declared = strides.map((stride) =>
      dialect.compilesLastStride && stride === strides.at(-1) ? constant(stride) : stride,
    );
    entries.push([[name, ...declared], { kind: "buffer", buffer, fixedAxes }]);
  }
  for (const { name, transposed, ...box } of scope.boxes) {
    entries.push([[name, constant(transposed)], { kind: "box", ...box }]);
  }
  for (const { name, ...patch } of scope.patches) entries.push([[name], { kind: "patch", ...patch }]);
  const grains = facts.alignedSymbols();
  const symbols = [...scope.symbols.values()];
  for (const value of symbols.filter((symbol) => !isConstant(symbol))) {
    const grain = value.type === "index" || value.type === "i64" ? (grains.get(value.name) ?? 1) : 1;
    entries.push([[scope.names.of(value.name)], { kind: "scalar", value, grain }]);
  }
  for (const value of symbols.filter(isConstant)) {
    entries.push([[constant(scope.names.of(value.name))], { kind: "constant", value }]);
  }
  if (scope.usesStages) entries.push([[constant("STAGES")], { kind: "constant", value: kernel.stages }]);

  const numbers = entries.flatMap(([names, argument]) => {
    if (argument.kind === "scalar") return { name: names[0], type: argument.value.type };
    return argument.kind === "buffer"
      ? scope.buffer(argument.buffer).strides.map((name) => ({ name, type: "index" as const }))
      : [];
  });
  const received = dialect.receive?.(numbers) ?? { parameters: [], lines: [] };
  const closing = [...received.parameters, constant("INDEX"), constant("CHAINED")];
  const parameters = [...entries.map(([names]) => names.join(", ")), ...closing];
  return {
    parameters: wrapped("(", parameters, ")").join("\n"),
    body: indent([...received.lines, ...scope.finishedLines()]).join("\n"),
    arguments: entries.map(([, argument]) => argument),
    checks: scope.checks,
  };
}
