/** Prints a plan as the body of a Python function, which records allocations and launches in a `Call`. */

import type { Buffer, Kernel, Plan, Step, Value } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { wrapped } from "../python/expression.ts";
import { indent, PythonNames, pythonString, pythonTuple } from "../python/names.ts";
import type { BoxSide } from "./boxes.ts";
import { HostValues } from "./host-values.ts";
import type { KernelArgument, PrintedKernel } from "./kernel.ts";

const RESERVED = ["call", "rt", "host", "abs", "bool", "float", "max", "min", "range"];

export interface PrintedPlan {
  readonly parameters: string;
  readonly body: string;
  /** The params that only pass through to kernels, so that a new value needs no new plan. */
  readonly passedParams: readonly string[];
}

/** Gives a kernel's name in the module, which starts with `_`, and what it takes. */
export type KernelTable = (kernel: Kernel) => PrintedKernel & { readonly name: string };

class PlanPrinter {
  readonly names = new PythonNames(RESERVED);
  readonly values = new HostValues(this.names);

  constructor(
    private readonly plan: Plan,
    private readonly kernels: KernelTable,
  ) {
    for (const { symbol } of plan.params) this.values.fromParams.add(symbol);
  }

  body(): string[] {
    const { plan, names } = this;
    const lines = plan.arguments.flatMap(({ buffer, presence, table }) => [
      ...(presence ? [`${names.of(presence)} = ${names.of(buffer.name)}.given`] : []),
      ...(table ? [`${names.of(table.name)} = ${names.of(buffer.name)}.table`] : []),
    ]);
    lines.push(...this.steps(plan.binding));
    for (const { buffer, star } of plan.outputs) {
      const starred = star === undefined ? "" : `, star=${pythonString(star)}`;
      lines.push(`${names.of(buffer.name)} = call.output(${this.layout(buffer, lines)}${starred})`);
    }
    lines.push(...this.steps(plan.steps));
    return lines.length > 0 ? lines : ["pass"];
  }

  private steps(steps: readonly Step[]): string[] {
    const lines: string[] = [];
    for (const step of steps) {
      const own = this.step(step, lines);
      lines.push(...own);
    }
    return lines;
  }

  private step(step: Step, before: string[]): string[] {
    const { names, values } = this;
    const text = (value: Value): string => values.print(value, before).text;
    switch (step.kind) {
      case "let": {
        if (values.dependsOnParams(step.value)) values.fromParams.add(step.name);
        const code = values.print(step.value, before);
        values.define(names.of(step.name), code);
        return [`${names.of(step.name)} = ${code.text}`];
      }
      case "default": {
        const name = names.of(step.param.symbol);
        return [`if ${name} is None:`, `    ${name} = ${text(step.value)}`];
      }
      case "require": {
        const parts = step.message.map((part) => (typeof part === "string" ? pythonString(part) : text(part)));
        return wrapped("rt.require(", [text(step.condition), ...parts], ")");
      }
      case "allocate":
        return [`${names.of(step.buffer.name)} = call.scratch(${this.layout(step.buffer, before)})`];
      case "view": {
        const layout = [step.buffer.shape, step.strides].map((list) => pythonTuple(list.map(text))).join(", ");
        return [`${names.of(step.buffer.name)} = ${names.of(step.source.name)}.view(${layout})`];
      }
      case "launch":
        return this.launch(step.kernel, text);
      case "loop": {
        const header = `for ${names.of(step.name)} in range(${text(step.count)}):`;
        const body = values.scoped(() => this.steps(step.body));
        return [header, ...indent(body.length > 0 ? body : ["pass"])];
      }
      case "branch": {
        const header = `if ${text(step.condition)}:`;
        const [ifTrue, ifFalse] = [step.ifTrue, step.ifFalse].map((arm) => values.scoped(() => this.steps(arm)));
        const otherwise = ifFalse.length > 0 ? ["else:", ...indent(ifFalse)] : [];
        return [header, ...indent(ifTrue.length > 0 ? ifTrue : ["pass"]), ...otherwise];
      }
    }
  }

  private layout(buffer: Buffer, before: string[]): string {
    const shape = buffer.shape.map((size) => this.values.print(size, before).text);
    return `${this.dtype(buffer.dtype)}, ${pythonTuple(shape)}`;
  }

  /** A 16-bit type is named through an argument that has it, so that one text serves `bf16` and `f16`. */
  private dtype(dtype: DType): string {
    const holder = this.plan.arguments.find(({ buffer }) => buffer.dtype === dtype);
    const isHalf = dtype === "bf16" || dtype === "f16";
    return holder && isHalf ? `${this.names.of(holder.buffer.name)}.dtype` : pythonString(dtype);
  }

  private launch(kernel: Kernel, text: (value: Value) => string): string[] {
    const printed = this.kernels(kernel);
    const settings = (["programs", "warps", "stages", "narrow"] as const).map((key) => `${key}=${text(kernel[key])}`);
    const args = printed.arguments.map((argument) => this.argument(argument, text, kernel));
    const checks = printed.checks.length > 0 ? [`checks=${pythonTuple(printed.checks.map(pythonString))}`] : [];
    const items = [printed.name, ...args, ...settings, ...checks];
    return wrapped("call.launch(", items, ")");
  }

  private argument(argument: KernelArgument, text: (value: Value) => string, { steady }: Kernel): string {
    const passed = ({ name }: Buffer): string =>
      this.names.of(name) + (steady ? `.steady(${steady.batchLast.includes(name) ? "batch_last=True" : ""})` : "");
    switch (argument.kind) {
      case "buffer": {
        const fixed = argument.fixedAxes > 0 ? `, fixed_axes=${argument.fixedAxes}` : "";
        return `rt.Pointer(${passed(argument.buffer)}${fixed})`;
      }
      case "box": {
        const list = (values: readonly Value[]): string => pythonTuple([...new Set(values.map(text))]);
        const side = ({ dimension, axis, startMultiples, endMultiples }: BoxSide): string =>
          `rt.Side(${dimension}, ${text(axis.block)}, ${list(startMultiples)}, ${endMultiples ? list(endMultiples) : "None"})`;
        const { buffer, box, isStore } = argument;
        return `rt.Box(${passed(buffer)}, ${side(box.rows)}, ${side(box.columns)}${isStore ? ", stores=True" : ""})`;
      }
      case "patch":
        return `rt.Patch(${passed(argument.buffer)}, ${pythonTuple(argument.blocks.map(text))}${argument.isStore ? ", stores=True" : ""})`;
      case "scalar": {
        const { value, grain } = argument;
        const passes = value.kind === "symbol" && grain === 1 && value.type !== "index";
        const given = passes ? this.names.of(value.name) : text(value);
        return `rt.Scalar(${given}, ${pythonString(value.type)}${grain > 1 ? `, grain=${grain}` : ""})`;
      }
      case "constant":
        return `rt.Constant(${text(argument.value)})`;
    }
  }
}

export function printPlan(plan: Plan, kernels: KernelTable): PrintedPlan {
  const printer = new PlanPrinter(plan, kernels);
  const { names, values } = printer;
  const parameters = [
    "call: rt.Call",
    ...plan.arguments.map(({ buffer }) => `${names.of(buffer.name)}: rt.Buffer`),
    ...plan.params.map(({ symbol }) => `${names.of(symbol)}: rt.Param`),
  ];
  const body = indent(printer.body()).join("\n");
  const passedParams = plan.params.filter(({ symbol }) => !values.read.has(symbol)).map(({ name }) => name);
  return { parameters: wrapped("(", parameters, ")").join("\n"), body, passedParams };
}
