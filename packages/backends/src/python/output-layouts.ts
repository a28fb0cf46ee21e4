/** Prints the body of a Python function from a call's tensors and params to the shape and type of each output. */

import { DTYPES, type DType, isDType, type Operator, type Spec, type Term } from "@einkorn/spec";
import { INFIX_SIGNS } from "./expression.ts";
import { PythonNames, pythonLiteral, pythonString, pythonTuple } from "./names.ts";

const TORCH_FLOATS: Partial<Record<DType, string>> = {
  bf16: "bfloat16",
  f8e4m3: "float8_e4m3fn",
  f8e5m2: "float8_e5m2",
};
const KINDS = { bool: "bool", signed: "int", unsigned: "uint", float: "float" };

export function torchType(dtype: DType): string {
  const { kind, bytes } = DTYPES[dtype];
  return `torch.${TORCH_FLOATS[dtype] ?? (kind === "bool" ? kind : `${KINDS[kind]}${8 * bytes}`)}`;
}

const SIGNS: Partial<Record<string, string>> = {
  ...INFIX_SIGNS,
  floordiv: "//",
  mod: "%",
  powi: "**",
  bitand: "&",
  bitor: "|",
  bitxor: "^",
};
const PREFIXES: Partial<Record<string, string>> = { neg: "-", bitnot: "~", not: "not " };
const WHOLE_FUNCTIONS: Partial<Record<string, string>> = { max: "sizes.largest", min: "sizes.smallest", abs: "abs" };
const TORCH_FUNCTIONS: Partial<Record<string, string>> = { floordiv: "floor_divide", mod: "remainder", powi: "pow" };

class LayoutPrinter {
  readonly lines: string[] = [];
  private readonly names = new PythonNames(["tensors", "params", "sizes", "torch", "abs", "float"]);
  private readonly known = new Set<string>();

  constructor(private readonly operator: Operator) {}

  private get arguments(): Operator["tensors"] {
    return this.operator.tensors.filter(({ role }) => role === "input" || role === "inout");
  }

  tensor(name: string): string {
    return `tensors[${this.arguments.findIndex((tensor) => tensor.name === name)}]`;
  }

  /** The axes that a starred size stands for. */
  leading(star: string): string {
    const holder = this.arguments.find((tensor) => tensor.star === star && tensor.fallback === undefined);
    const rest = (holder?.shape.length ?? 1) - 1;
    return `${this.tensor(holder?.name ?? "")}.shape${rest > 0 ? `[:-${rest}]` : ""}`;
  }

  private bound(name: string, value: () => string): string {
    if (!this.known.has(name)) this.lines.push(`${this.names.of(name)} = ${value()}`);
    this.known.add(name);
    return this.names.of(name);
  }

  private size(name: string): string {
    const [{ tensor, axis, scale, offset }] = this.operator.sizes.filter((size) => size.name === name);
    const [{ shape, star }] = this.arguments.filter((each) => each.name === tensor);
    if (star !== undefined && axis === 0) return `sizes.from_axes(${this.leading(star)})`;
    const extent = `${this.tensor(tensor)}.shape[${axis - shape.length}]`;
    return scale === 1n && offset === 0n ? extent : `(${extent} - ${offset}) // ${scale}`;
  }

  private param(name: string): string {
    const at = this.operator.params.findIndex((param) => param.name === name);
    const { fallback } = this.operator.params[at];
    return fallback ? `${this.term(fallback)} if params[${at}] is None else params[${at}]` : `params[${at}]`;
  }

  private application({ op, operands }: Term & { kind: "apply" }): string {
    const [[a, b], { type }] = [operands.map((operand) => this.term(operand)), operands[0]];
    const list = [a, b].slice(0, operands.length).join(", ");
    if (type === "f32" || type === "f64")
      return `sizes.function(${pythonString(TORCH_FUNCTIONS[op] ?? op)}, ${torchType(type)}, ${list})`;
    if (PREFIXES[op]) return `(${PREFIXES[op]}${a})`;
    return SIGNS[op] ? `(${a} ${SIGNS[op]} ${b})` : `${WHOLE_FUNCTIONS[op] ?? "sizes.unknown"}(${list})`;
  }

  /** A term of sizes and params. */
  term(term: Term): string {
    switch (term.kind) {
      case "literal":
        return pythonLiteral(term.value).replace(/^-.*/, "($&)");
      case "size":
        return this.bound(term.name, () => this.size(term.name));
      case "param":
        return this.bound(term.name, () => this.param(term.name));
      case "read":
        return this.bound(term.name, () => this.term(this.operator.definitions.get(term.name)?.value as Term));
      case "apply":
        return this.application(term);
      case "select":
        return `(${this.term(term.ifTrue)} if ${this.term(term.condition)} else ${this.term(term.ifFalse)})`;
      case "convert":
        return `sizes.convert(${this.term(term.operand)}, ${torchType(term.to)})`;
      default:
        return "sizes.unknown()";
    }
  }
}

export function printOutputLayouts(spec: Spec, operators: readonly Operator[]): string[] {
  const [operator] = operators;
  const printer = new LayoutPrinter(operator);
  const passed = spec.tensors.filter(({ role }) => role === "input" || role === "inout");
  const dtypeIn = ({ tensors }: Operator, name: string): string =>
    torchType(tensors.filter((each) => each.name === name)[0].dtype);
  const typeOf = (name: string, type: string): string => {
    if (isDType(type)) return torchType(type);
    const holder = passed.find((tensor) => tensor.type === type && !tensor.optional);
    if (holder) return `${printer.tensor(holder.name)}.dtype`;
    const rows = operators.map((each) =>
      pythonTuple([pythonTuple(passed.map((tensor) => dtypeIn(each, tensor.name))), dtypeIn(each, name)]),
    );
    return `sizes.type_for(tensors, ${pythonTuple(rows)})`;
  };
  const layouts = spec.tensors
    .filter(({ role }) => role === "output")
    .map(({ name, type, star }) => {
      const [{ shape }] = operator.tensors.filter((tensor) => tensor.name === name);
      const axes = shape.map((size, axis) =>
        star !== undefined && axis === 0 ? `*${printer.leading(star)}` : printer.term(size),
      );
      return pythonTuple([pythonTuple(axes), typeOf(name, type)]);
    });
  return ["import torch", "", "from . import _sizes as sizes", "", ...printer.lines, `return [${layouts.join(", ")}]`];
}
