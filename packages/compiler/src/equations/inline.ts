/**
 * Turns an operator into equations, with its definitions and calls inlined into what it stores.
 *
 *   top[m] = max(x[m, n] for n in range(N))      for m in range(M) for n in range(N):
 *   y[m, n] = x[m, n] - top[m]               →     y[m, n] = x[m, n] - max(x[m, n] for n in range(N))
 *
 * Equal expressions are one node, so this copies nothing. The scheduler later stores what it would compute too often.
 */

import {
  type Call,
  type Definition,
  DTYPES,
  inoutOf,
  outputOf,
  type TensorDeclaration,
  updatesOf,
  type Write,
} from "@einkorn/spec";
import { convert } from "../expr/convert.ts";
import { constant, type Expr, labelled, newTensor, nodesOf, type Tensor } from "../expr/node.ts";
import { DefinitionReader, isLarge } from "./definitions.ts";
import { definition, domainOf, type Equation } from "./equation.ts";
import { joinFaults, type Result, subscriptFaults } from "./faults.ts";
import { type Instance, mergedShape } from "./instance.ts";
import { restartable } from "./nesting.ts";
import { RecurrenceReader } from "./recurrence.ts";
import type { Signature } from "./signature.ts";
import { inMemory, reshaped, type Source } from "./source.ts";
import { type Names, translate } from "./terms.ts";
import { checksOf, inWideCopy, translateWrite } from "./writes.ts";

interface Shared {
  readonly equations: Equation[];
  /** Whether to store every definition, as a plain loop nest for each would. */
  readonly unfused: boolean;
  /** The symbol that stands for a size, if one does. */
  symbolFor(size: Expr): Expr | undefined;
}

/** The names of one instance. */
class Frame implements Names {
  private readonly readers = new Map<string, DefinitionReader>();
  private readonly recurrences = new Map<string, RecurrenceReader>();
  private readonly finals = new Map<string, Source>();
  private readonly targets = new Map<Write, Tensor>();
  private readonly callees = new Map<Call, Frame>();
  private readonly declared: Map<string, TensorDeclaration>;
  private readonly emit = (equation: Equation): void => void this.shared.equations.push(equation);

  /** `homes` is the memory that a tensor's final value should end in. */
  constructor(
    private readonly instance: Instance,
    private readonly incoming: (name: string) => Source,
    private readonly homes: ReadonlyMap<string, Tensor>,
    private readonly shared: Shared,
  ) {
    const { operator } = instance;
    this.declared = new Map(operator.tensors.map((tensor) => [tensor.name, tensor]));
    for (const recurrence of operator.recurrences) {
      const members = new Set(recurrence.members.map((member) => member.name));
      const reader = new RecurrenceReader(recurrence, {
        definitions: operator.definitions,
        compute: (name, subscripts, readMember) =>
          this.compute(name, subscripts, {
            scalar: (scalar) => this.scalar(scalar),
            read: (other, at, updated) =>
              members.has(other) && (updated || !this.isArgument(other))
                ? readMember(other, at)
                : this.read(other, at, updated),
          }),
        shapeOf: (name) => instance.shapes.get(name),
        homeOf: (name) =>
          homes.get(name)?.dtype === operator.definitions.get(name)?.value.type && this.updatesOf(name).length === 0
            ? homes.get(name)
            : undefined,
        emit: this.emit,
      });
      for (const name of members) this.recurrences.set(name, reader);
    }
  }

  scalar(name: string): Expr {
    return this.instance.scalars.get(name) as Expr;
  }

  read(name: string, subscripts: readonly Expr[], updated: boolean): Result {
    if (this.declared.has(name)) {
      const source = this.source(name, updated);
      return {
        value: source.element(subscripts),
        faults: subscriptFaults(name, source.shape, subscripts, source.outside?.(subscripts)),
      };
    }
    const result = this.recurrences.get(name)?.read(name, subscripts) ?? this.reader(name).read(subscripts);
    return { value: this.shared.symbolFor(result.value) ?? result.value, faults: joinFaults(result.faults) };
  }

  private isArgument(name: string): boolean {
    const role = this.declared.get(name)?.role;
    return role === "input" || role === "inout";
  }

  private source(name: string, updated: boolean): Source {
    return this.isArgument(name) && !updated ? this.incoming(name) : this.final(name);
  }

  private compute(name: string, subscripts: readonly Expr[], names: Names = this): Result {
    const { indices, value, text } = this.instance.operator.definitions.get(name) as Definition;
    const result = translate(value, {
      names,
      indices: new Map(indices.map((index, at) => [index, subscripts[at]])),
      statement: name,
    });
    labelled(result.value, { name, text });
    for (const inner of nodesOf(result.value.args, (expr) => expr.heavy && !expr.label)) {
      if (inner.kind === "reduce" || inner.kind === "sort")
        labelled(inner, { name: `${name}_${inner.kind === "sort" ? "order" : inner.op}`, text });
    }
    return result;
  }

  private reader(name: string): DefinitionReader {
    let reader = this.readers.get(name);
    if (!reader) {
      const statement = this.instance.operator.definitions.get(name) as Definition;
      reader = new DefinitionReader(
        statement,
        (subscripts) => this.compute(name, subscripts),
        this.emit,
        this.shared.unfused,
        this.instance.shapes.get(name),
      );
      this.readers.set(name, reader);
    }
    return reader;
  }

  private updatesOf(name: string): readonly (Write | Call)[] {
    return updatesOf(this.instance.operator, name);
  }

  private callee(call: Call): Frame {
    let frame = this.callees.get(call);
    if (frame) return frame;
    const instance = this.instance.callees.get(call) as Instance;
    const homes = new Map<string, Tensor>();
    for (const [name, home] of this.homes) {
      const last = this.updatesOf(name).at(-1);
      const inner = last === call ? inoutOf(call, name) : last ? undefined : outputOf(call, name);
      if (inner?.dtype === home.dtype && inner.shape.length === home.shape.length) homes.set(inner.name, home);
    }
    const incoming = (name: string): Source => {
      const declaration = call.callee.tensors.find((tensor) => tensor.name === name) as TensorDeclaration;
      const { dtype, role, fallback } = declaration;
      const passed = call.tensors.get(name);
      const shape = instance.shapes.get(name) as Expr[];
      if (!passed) return { dtype, shape, element: () => constant(DTYPES[dtype].widened, fallback ?? 0) };
      const source =
        role === "inout"
          ? this.version(passed.name, this.updatesOf(passed.name).indexOf(call))
          : this.source(passed.name, passed.updated);
      return { ...reshaped(source, mergedShape(declaration, source.shape), declaration.shape.length - 1), shape };
    };
    frame = new Frame(instance, incoming, homes, this.shared);
    this.callees.set(call, frame);
    return frame;
  }

  /** A callee's final tensor as this frame's tensor `name`. */
  private fromCallee(call: Call, inner: TensorDeclaration, name: string): Source {
    const { dtype } = this.declared.get(name) as TensorDeclaration;
    const shape = this.instance.shapes.get(name) as Expr[];
    const source = { ...reshaped(this.callee(call).final(inner.name), shape, inner.shape.length - 1), shape };
    return source.dtype === dtype
      ? source
      : { dtype, shape, element: (subscripts) => convert(source.element(subscripts), dtype) };
  }

  /** A declared tensor before any write. */
  private initial(name: string): Source {
    const { dtype, role } = this.declared.get(name) as TensorDeclaration;
    const shape = this.instance.shapes.get(name) as Expr[];
    const statement = this.instance.operator.definitions.get(name);
    const call = this.instance.operator.calls.find((each) => each.results.includes(name));
    if (call) return this.fromCallee(call, outputOf(call, name) as TensorDeclaration, name);
    if (!statement)
      return role === "input" || role === "inout"
        ? this.incoming(name)
        : { dtype, shape, element: () => constant(DTYPES[dtype].widened, 0) };

    const described = { dtype, shape, names: statement.indices, text: statement.text };
    const tensor = this.recurrences.get(name)?.tensorOf(name);
    if (tensor?.dtype === dtype) return inMemory(tensor);
    if (tensor) return { ...described, element: (subscripts) => convert(inMemory(tensor).element(subscripts), dtype) };
    const reader = this.reader(name);
    const domain = domainOf(shape, statement.indices);
    for (const check of checksOf(domain, reader.inline(domain).faults)) this.emit(check);
    const large = isLarge(statement, reader.inline(domain).value) && !this.homes.has(name);
    const source: Source = {
      ...described,
      element: (subscripts) => {
        const own = !large && subscripts.every((subscript, axis) => subscript === domain[axis]);
        return convert((own ? reader.inline(subscripts) : reader.read(subscripts)).value, dtype);
      },
    };
    return this.shared.unfused ? inMemory(this.materialise(name, source, this.updatesOf(name).length === 0)) : source;
  }

  /** Memory that holds the source and may be written: the tensor's home, or else new scratch. */
  materialise(name: string, source: Source, atHome: boolean): Tensor {
    const { dtype, shape } = source;
    const tensor = (atHome ? this.homes.get(name) : undefined) ?? newTensor({ name, role: "scratch", dtype, shape });
    if ((source.tensor?.incomingOf ?? source.tensor) !== tensor) {
      const domain = domainOf(tensor.shape, source.names);
      this.emit(definition(tensor, domain, source.element(domain), source.text));
    }
    return tensor;
  }

  /** A declared tensor after its first `count` updates. */
  private version(name: string, count: number): Source {
    const key = `${name} ${count}`;
    if (!this.finals.has(key)) restartable(() => this.finals.set(key, this.update(name, count)));
    return this.finals.get(key) as Source;
  }

  private update(name: string, count: number): Source {
    const updates = this.updatesOf(name);
    const update = updates[count - 1];
    if (!update) return this.initial(name);
    if ("callee" in update) return this.fromCallee(update, inoutOf(update, name) as TensorDeclaration, name);
    const before = this.version(name, count - 1);
    const continues = count > 1 && !("callee" in updates[count - 2]);
    const lastRun = updates.slice(count).every((later) => !("callee" in later));
    const tensor = continues
      ? (before.tensor as Tensor)
      : (this.targets.get(update) ?? this.materialise(name, before, lastRun));
    this.targets.set(update, tensor);
    inWideCopy(translateWrite(update, tensor, { names: this, indices: new Map(), statement: name })).forEach(this.emit);
    return inMemory(tensor);
  }

  final(name: string): Source {
    return this.version(name, this.updatesOf(name).length);
  }
}

export function inline(signature: Signature, options: Omit<Shared, "equations">): Equation[] {
  const { instance, tensors } = signature;
  const shared: Shared = { ...options, equations: [] };
  const incoming = new Map<string, Source>();
  for (const { name, role, dtype, fallback } of instance.operator.tensors) {
    const tensor = tensors.get(name);
    if (tensor && role === "inout") incoming.set(name, inMemory(newTensor({ ...tensor, incomingOf: tensor })));
    if (tensor && role === "input")
      incoming.set(name, inMemory(tensor, constant(DTYPES[dtype].widened, fallback ?? 0)));
  }
  const homes = new Map([...tensors].filter(([, tensor]) => tensor.role !== "input"));
  const frame = new Frame(instance, (name) => incoming.get(name) as Source, homes, shared);
  // Inouts come last, so that whatever reads their incoming values has done so.
  for (const role of ["output", "inout"]) {
    for (const [name, tensor] of homes)
      if (tensor.role === role) restartable(() => frame.materialise(name, frame.final(name), true));
  }
  return shared.equations;
}
