/** A kernel as a Mojo function over a range of programs, and the C that gives it scratch memory and threads. */

import { printKernel } from "../c/print-kernel.ts";
import type { KernelPrinter } from "../c/print-launch.ts";
import { declaration, snake } from "../c/spelling.ts";
import { cString, indent } from "../c/text.ts";
import { digest } from "../c/toolchain.ts";
import { allCode, type Code, type LoweredKernel, type Name } from "../cpu/index.ts";
import { renderTemplate } from "../python/package-files.ts";
import { mojoType, Spelling } from "./spelling.ts";

const STOP: Name = { kind: "name", type: "i64", name: "programs_stop" };

/** Nothing in the text can end the comment. */
export function commentLines(text: string): string[] {
  return text.split("\n").map((line) => `# ${line.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, " ")}`.trimEnd());
}

class BodyPrinter {
  /** What the kernel may fail with. It returns the number of one, from 1. */
  readonly messages: string[] = [];
  private readonly spelling = new Spelling();

  constructor(private readonly taken: Set<string>) {}

  block(body: readonly Code[]): string[] {
    const lines = body.flatMap((code) => this.statement(code));
    return body.every(({ kind }) => kind === "comment") ? [...lines, "pass"] : lines;
  }

  private statement(code: Code): string[] {
    const { spelling } = this;
    switch (code.kind) {
      case "declare":
        return [`var ${code.name.name} = ${spelling.of(code.value)}`];
      case "assign":
        return [`${spelling.of(code.name)} = ${spelling.of(code.value)}`];
      case "for":
        return this.loop(code);
      case "if": {
        const otherwise = code.otherwise?.length ? ["else:", ...indent(this.block(code.otherwise))] : [];
        return [`if ${spelling.of(code.condition)}:`, ...indent(this.block(code.body)), ...otherwise];
      }
      case "effect":
        return [this.effect(code)];
      case "routine":
        return [`ek.${snake(code.op)}(${code.operands.map((each) => spelling.loosely(each)).join(", ")})`];
      case "fail":
        if (!this.messages.includes(code.message)) this.messages.push(code.message);
        return [`fault = fault if fault > 0 else ${this.messages.indexOf(code.message) + 1}`];
      case "comment":
        return commentLines(code.text);
      case "call":
        throw new Error("Vector loops call no function of a provider's.");
    }
  }

  /** A counter outlives its `while`, so it takes a name that nothing else has. */
  private loop({ counter, start, condition, step, body }: Code & { kind: "for" }): string[] {
    const { spelling, taken } = this;
    const first = start && spelling.of(start);
    let name = counter.name;
    if (start) {
      for (let count = 2; taken.has(name); count++) name = `${counter.name}_${count}`;
      taken.add(name);
      spelling.renamed.set(counter.name, name);
    }
    const advance = step ? [`${spelling.of(counter)} += ${spelling.loosely(step)}`] : [];
    const lines = [`while ${spelling.of(condition)}:`, ...indent([...this.block(body), ...advance])];
    if (!start) return lines;
    spelling.renamed.delete(counter.name);
    return [`var ${name} = ${first}`, ...lines];
  }

  private effect({ op, operands }: Code & { kind: "effect" }): string {
    const passed = operands.map((operand) => this.spelling.asLanes(operand));
    if (op === "setRow") return `${passed[0]}[unsafe_offset=${passed[1]}] = ${passed[2]}`;
    const name = op.endsWith("Atomic") ? `update[ek.${op.slice(0, 3).toUpperCase()}]` : snake(op);
    return `ek.${name}(${passed.join(", ")})`;
  }
}

function printFunction(stem: string, kernel: LoweredKernel, general: boolean) {
  const { program, setup } = kernel;
  const offered = [...kernel.parameters.map(({ name }) => name), ...kernel.scratch.map(({ pointer }) => pointer)];
  const declared = allCode([...setup, ...kernel.body]).flatMap((code) => (code.kind === "declare" ? code.name : []));
  const printer = new BodyPrinter(new Set([...offered, ...declared, program].map(({ name }) => name)));
  const [before, body] = [setup.length > 0 ? printer.block(setup) : [], printer.block(kernel.body)];
  const words = new Set([...before, ...body].join(" ").split(/\W+/));
  const parameters = offered.filter(({ name }) => words.has(name));
  const typed = parameters.map(({ name, type }) => `${name}: ${mojoType(type)}`);
  // Kernels of many libraries may be compiled together, so a name says what it holds.
  const name = `${stem}_${digest(JSON.stringify([typed, before, body])).slice(0, 8)}`;
  const values = { name, general, parameters: typed, setup: before, body, program: program.name };
  const source = renderTemplate("mojo/templates/kernel.mojo.hbs", values);
  return { name, source, parameters: [...parameters, program, STOP], messages: printer.messages };
}

/** Prints the C of an operator's kernels, and hands their Mojo to `keep`. */
export function kernelPrinter(operator: string, keep: (source: string) => void): KernelPrinter {
  return (cName, structure, kernel, general) => {
    const stem = cName.replace(/^ek_kernel/, `einkorn_${operator}`);
    const { name, source, parameters, messages } = printFunction(stem, kernel, general);
    keep(source);
    const call = `${name}(${parameters.map((each) => each.name).join(", ")})`;
    const checked = [
      `static const char *const ek_messages[] = {NULL, ${messages.map(cString).join(", ")}};`,
      `ek_fail(grid, ek_messages[${call}]);`,
    ];
    const caller = printKernel(cName, structure, kernel, general, messages.length > 0 ? checked : [`${call};`]);
    return `int64_t ${name}(${parameters.map(declaration).join(", ")});\n\n${caller}`;
  };
}
