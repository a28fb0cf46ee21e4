/** A plan as one C function, after those of its kernels. Node, Python and C all call this one. */

import {
  allSteps,
  type Buffer,
  type Kernel,
  type Plan,
  type PlanParam,
  type Step,
  type Value,
} from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import {
  type Argument,
  type Expression,
  found,
  integer,
  less,
  type Name,
  Names,
  Scalars,
  Scope,
  scalarType,
  type Type,
  times,
  WORKERS,
} from "../cpu/index.ts";
import type { KernelLanguage, RoutineCall } from "./print-launch.ts";
import { braces, declaration, spell, spellCode } from "./spelling.ts";
import { cString, identifier, indent } from "./text.ts";

export interface PrintedPlan {
  readonly code: string;
  readonly routines: readonly RoutineCall[];
}

/** The function is `ek_plan_` and the suffix. */
export function printPlan(plan: Plan, suffix: string, language: KernelLanguage): PrintedPlan {
  return new PlanPrinter(plan, suffix, language).print();
}

/** Some C that stands where a name may. */
const verbatim = (type: Type, name: string): Name => ({ kind: "name", type, name });
const list = (items: readonly Expression[]): string => `(const int64_t[]){${items.map(spell).join(", ") || 0}}`;
const orReturn = (call: string): string => `if (!${call}) return;`;

/** A view's last stride is 1 if it is written so, or is the last stride of a buffer that has that. */
function denseBuffers(plan: Plan): (buffer: Buffer) => boolean {
  const steps = allSteps([...plan.binding, ...plan.steps]);
  const lets = new Map(steps.flatMap((step) => (step.kind === "let" ? [[step.name, step.value]] : [])));
  const isOne = (value: Value | undefined): boolean => {
    if (value?.kind === "symbol") return isOne(lets.get(value.name));
    if (value?.kind === "stride") return value.axis === value.buffer.shape.length - 1 && isDense(value.buffer);
    return value?.kind === "literal" && Number(value.value) === 1;
  };
  const isDense = (buffer: Buffer): boolean =>
    steps.every((step) => step.kind !== "view" || step.buffer.name !== buffer.name || isOne(step.strides.at(-1)));
  return isDense;
}

class PlanPrinter {
  private readonly kernels: string[] = [];
  private readonly routines: RoutineCall[] = [];
  private readonly isDense: (buffer: Buffer) => boolean;
  /** Whose functions begin the call and give it memory. */
  private readonly runtime: string;

  constructor(
    private readonly plan: Plan,
    private readonly suffix: string,
    private readonly language: KernelLanguage,
  ) {
    this.isDense = denseBuffers(plan);
    this.runtime = language.deviceHeader ? "ek_device" : "ek";
  }

  print(): PrintedPlan {
    const { plan } = this;
    const symbols = new Map([[WORKERS, verbatim("i64", "call->workers")]]);
    const scope = new Scope({ symbols, buffers: new Map(), homes: new Map() }, new Names(identifier));
    const body = [
      ...this.views(scope),
      ...plan.params.map((param, at) => this.param(scope, param, at)),
      ...this.steps(scope, plan.binding),
      ...plan.outputs.flatMap(({ buffer }, index) => {
        const at = plan.arguments.length + index;
        const { lines, shape } = this.dense(scope, buffer, verbatim(`*${buffer.dtype}`, `call->views[${at}].data`));
        return [...lines, orReturn(`ek_output(call, ${at}, ${list(shape)})`)];
      }),
      orReturn(`${this.runtime}_begin(call)`),
      ...this.steps(scope, plan.steps),
    ];
    const define = (stem: string, lines: string[]): string[] =>
      braces(`static void ek_${stem}_${this.suffix}(ek_call *call)`, lines);
    const functions = this.language.deviceHeader
      ? [...define("steps", body), ...define("plan", [`ek_device_run(call, ek_steps_${this.suffix});`])]
      : define("plan", body);
    return { code: [...this.kernels, ...functions].join("\n"), routines: this.routines };
  }

  private views(scope: Scope): string[] {
    return this.plan.arguments.map(({ buffer, presence, table }, at) => {
      const { name } = scope.names.fresh(buffer.name, "i64");
      const each = (field: string): Name[] =>
        buffer.shape.map((_, axis) => verbatim("i64", `${name}->${field}[${axis}]`));
      const pointer = verbatim(`*${buffer.dtype}`, `${name}->data`);
      scope.frame.buffers.set(buffer.name, { pointer, shape: each("shape"), strides: each("strides") });
      const rows = {
        pointer: verbatim("*i64", `${name}->table`),
        shape: [verbatim("i64", `${name}->table_shape[0]`), integer(2)],
      };
      if (table) scope.frame.buffers.set(table.name, { ...rows, strides: [integer(2), integer(1)] });
      if (presence) scope.frame.symbols.set(presence, verbatim("bool", `${name}->given`));
      return `const ek_view *const ${name} = &call->views[${at}];`;
    });
  }

  private param(scope: Scope, { symbol, dtype, type }: PlanParam, at: number): string {
    const name = scope.names.fresh(symbol, scalarType(type));
    scope.frame.symbols.set(symbol, name);
    const { kind, bytes } = DTYPES[dtype];
    const given = `call->params[${at}].${kind === "float" ? "real" : "integer"}`;
    return `${declaration(name)} = ${kind === "float" && bytes < 4 ? `ek_rounded_${dtype}_f32(${given})` : given};`;
  }

  /** The values, after the lines that compute what they share. */
  private values(scope: Scope, values: readonly Value[]): { lines: string[]; values: Expression[] } {
    const beside = scope.beside();
    const scalars = new Scalars(beside, values);
    const expressions = values.map((value) => scalars.of(value));
    return { lines: spellCode(beside.code), values: expressions };
  }

  private dense(scope: Scope, buffer: Buffer, pointer: Name): { lines: string[]; shape: Expression[] } {
    const { lines, values: shape } = this.values(scope, buffer.shape);
    const strides = shape.map((_, axis) => shape.slice(axis + 1).reduce(times, integer(1)));
    scope.frame.buffers.set(buffer.name, { pointer, shape, strides });
    return { lines, shape };
  }

  private steps(scope: Scope, steps: readonly Step[]): string[] {
    return steps.flatMap((step) => this.step(scope, step));
  }

  private step(scope: Scope, step: Step): string[] {
    switch (step.kind) {
      case "let": {
        const { lines, values } = this.values(scope, [step.value]);
        const name = scope.names.fresh(step.name, values[0].type);
        scope.frame.symbols.set(step.name, name);
        return [...lines, `const ${declaration(name)} = ${spell(values[0])};`];
      }
      case "default": {
        const { lines, values } = this.values(scope, [step.value]);
        const at = this.plan.params.findIndex(({ name }) => name === step.param.name);
        const assignment = `${spell(found(scope.frame.symbols, step.param.symbol))} = ${spell(values[0])};`;
        return braces(`if (call->params[${at}].kind == EINKORN_DEFAULT)`, [...lines, assignment]);
      }
      case "require":
        return this.require(scope, step);
      case "allocate": {
        const pointer = scope.names.fresh(step.buffer.name, `*${step.buffer.dtype}`);
        const { lines, shape } = this.dense(scope, step.buffer, pointer);
        const sizes = `${DTYPES[step.buffer.dtype].bytes}, ${shape.length}, ${list(shape)}`;
        return [
          ...lines,
          `void *${pointer.name};`,
          orReturn(`${this.runtime}_allocate(call, &${pointer.name}, ${sizes})`),
        ];
      }
      case "view": {
        const { lines, values } = this.values(scope, [...step.buffer.shape, ...step.strides]);
        const { pointer } = found(scope.frame.buffers, step.source.name);
        const rank = step.strides.length;
        scope.frame.buffers.set(step.buffer.name, {
          pointer,
          shape: values.slice(0, rank),
          strides: values.slice(rank),
        });
        return lines;
      }
      case "launch":
        return this.launch(scope, step.kernel);
      case "loop":
        return this.loop(scope, step);
      case "branch": {
        const { lines, values } = this.values(scope, [step.condition]);
        const [ifTrue, ifFalse] = [step.ifTrue, step.ifFalse].map((steps) => this.steps(scope.nested(), steps));
        return [...lines, ...braces(`if (${spell(values[0])})`, ifTrue, ifFalse)];
      }
    }
  }

  /** Each turn takes the same blocks of scratch. */
  private loop(outer: Scope, { name, count, body }: Step & { kind: "loop" }): string[] {
    const { lines, values } = this.values(outer, [count]);
    const scope = outer.nested();
    const [turn, taken] = [name, "taken"].map((hint) => scope.names.fresh(hint, "i64"));
    scope.frame.symbols.set(name, turn);
    const head = `for (${declaration(turn)} = 0, ${taken.name} = call->blocks; ${spell(less(turn, values[0]))}; ${turn.name}++)`;
    return [...lines, ...braces(head, [`call->blocks = (int)${taken.name};`, ...this.steps(scope, body)])];
  }

  private require(scope: Scope, { condition, message }: Step & { kind: "require" }): string[] {
    const holds = this.values(scope, [condition]);
    const shown = this.values(
      scope,
      message.filter((part) => typeof part !== "string"),
    );
    const directive = (type: Type): string => (type === "bool" ? "%s" : type === "i64" ? "%lld" : "%g");
    const format = message.map((part) =>
      typeof part === "string" ? part.replaceAll("%", "%%") : directive(scalarType(part.type)),
    );
    const passed = shown.values.map((value) =>
      value.type === "bool"
        ? `(${spell(value)}) ? "true" : "false"`
        : `(${value.type === "i64" ? "long long" : "double"})(${spell(value)})`,
    );
    const refusal = `ek_refuse(${["call", cString(format.join("")), ...passed].join(", ")});`;
    const failed = spell({ kind: "apply", op: "not", type: "bool", operands: holds.values });
    return [...holds.lines, ...braces(`if (${failed})`, [...shown.lines, refusal, "return;"])];
  }

  private launch(scope: Scope, kernel: Kernel): string[] {
    const { lines, values } = this.values(scope, [kernel.narrow, kernel.programs, kernel.work]);
    const [narrow, programs, work] = values.map(spell);
    const printed = this.language.launch(kernel, {
      operator: this.plan.operator.name,
      name: `ek_kernel_${kernel.name}_${this.suffix}`,
      narrow,
      programs,
      work,
      isDense: this.isDense,
      passed: (argument) => spell(passedFor(scope, argument)),
    });
    this.kernels.push(...printed.definitions);
    this.routines.push(...printed.routines);
    return ["{", ...indent([...lines, ...printed.lines, orReturn(printed.call)]), "}"];
  }
}

function passedFor({ frame }: Scope, argument: Argument): Expression {
  if (argument.kind === "symbol") return found(frame.symbols, argument.name);
  const { pointer, shape, strides } = found(frame.buffers, argument.buffer.name);
  return argument.kind === "pointer" ? pointer : (argument.kind === "extent" ? shape : strides)[argument.axis];
}
