/** Builds the steps of a plan from expressions. */

import type { ValueType } from "@einkorn/spec";
import { sub } from "../expr/arithmetic.ts";
import { declareInterval, intervalOf } from "../expr/interval.ts";
import { conjuncts, given, not } from "../expr/logic.ts";
import { bool, type Expr, int, isConstant, nodesOf, symbol, type Tensor } from "../expr/node.ts";
import { declareLimit, declareMeaning } from "../expr/prove.ts";
import { hostValue } from "../lower/host-value.ts";
import type { Buffer, Value } from "../tile/value.ts";
import { UniqueNames } from "./names.ts";
import type { Step } from "./plan.ts";

export class Host {
  readonly names = new UniqueNames();
  /** The symbols that take few distinct values. */
  readonly constants = new Set<string>();
  /** The expression that each defined symbol holds. */
  readonly definitions = new Map<Expr, Expr>();
  /** What a branch tests in place of its condition. The deterministic mode leaves the sizes of batches out. */
  decide = (condition: Expr): Expr => condition;
  private steps: Step[] = [];
  /** What the enclosing branches have tested. */
  private facts: readonly Expr[] = [];
  private symbols = new Map<Expr, Expr>();
  private readonly open = new Map<Expr, Expr>();
  private buffers = new Map<Tensor, Buffer>();

  add(step: Step): void {
    this.steps.push(step);
  }

  /** What `build` gives, and the steps that it adds. */
  capture<T>(build: () => T): [result: T, steps: Step[]] {
    const outer = this.steps;
    this.steps = [];
    const captured: [T, Step[]] = [build(), this.steps];
    this.steps = outer;
    return captured;
  }

  /** The steps of one arm of a branch. What it defines or allocates is forgotten after it. */
  private arm(fact: Expr, build: () => void): Step[] {
    const { symbols, buffers, facts } = this;
    this.facts = [...facts, ...conjuncts(fact)];
    this.symbols = new Map(symbols);
    this.buffers = new Map(buffers);
    const [, steps] = this.capture(build);
    Object.assign(this, { symbols, buffers, facts });
    return steps;
  }

  /** Chooses between two ways when the call is made, or now if the condition is known. */
  branch(condition: Expr, ifTrue: () => void, ifFalse: () => void): void {
    const open = given(this.facts, this.decide(condition));
    if (open.kind === "constant") {
      (open.value ? ifTrue : ifFalse)();
      return;
    }
    const value = this.value(open);
    this.add({
      kind: "branch",
      condition: value,
      ifTrue: this.arm(open, ifTrue),
      ifFalse: this.arm(not(open), ifFalse),
    });
  }

  /** Repeats what `build` adds, which is given the number of the turn. */
  loop(name: string, count: Expr, build: (turn: Expr) => void): void {
    const [value, turn] = [this.value(count), this.input(name, "i64")];
    declareInterval(turn, 0);
    declareLimit(turn, sub(count, int(1)));
    this.add({ kind: "loop", name: turn.name, count: value, body: this.arm(bool(true), () => build(turn)) });
  }

  /** An expression as a value of the plan. A part that has a symbol is read from it, and one that repeats gets one. */
  value(expr: Expr): Value {
    const parts = nodesOf([expr], (part) => !this.symbols.has(part));
    const uses = new Map<Expr, number>();
    for (const arg of parts.flatMap((part) => part.args)) uses.set(arg, (uses.get(arg) ?? 0) + 1);
    const repeated = (part: Expr): boolean =>
      (uses.get(part) ?? 0) > 1 && part.args.some((arg) => arg.args.length > 0 && !this.symbols.has(arg));
    const lower = (part: Expr): Value => hostValue(part, (each) => this.symbols.get(each));
    for (const part of parts) if (repeated(part)) this.symbols.set(part, this.input("t", part.type, lower(part), part));
    return lower(expr);
  }

  /** A new symbol for what only the launcher knows. */
  input(name: string, type: ValueType, value?: Value, like?: Expr): Expr & { name: string } {
    const made = symbol(this.names.fresh(name), type);
    if (value) this.add({ kind: "let", name: made.name, value });
    if (like) {
      declareInterval(made, ...intervalOf(like));
      this.definitions.set(made, like);
    }
    return made;
  }

  /** How many threads a CPU call may use. */
  workers(): Expr {
    const key = symbol("", "i64");
    if (!this.symbols.has(key))
      this.symbols.set(key, this.input("workers", "i64", { kind: "workers", type: "i64", axes: [] }));
    return this.symbols.get(key) as Expr;
  }

  /** A symbol for the expression, or the expression itself if that is a symbol or a constant. */
  define(name: string, expr: Expr, least = -Infinity): Expr {
    const known = expr.kind === "constant" || expr.kind === "symbol" ? expr : this.symbols.get(expr);
    if (known?.kind === "symbol" && known !== expr) declareInterval(known, least);
    if (known) return known;
    const made = this.input(name, expr.type, this.value(expr), expr);
    declareInterval(made, least);
    this.symbols.set(expr, made);
    return made;
  }

  /** As `define`, for a symbol that the prover may see through. */
  defineOpenly(name: string, expr: Expr): Expr {
    const made = this.define(name, expr);
    if (made !== expr) declareMeaning(made, expr);
    this.open.set(expr, made);
    return made;
  }

  /** As `define`, for a value of at least 1 that may be compiled in. */
  defineConstant(name: string, expr: Expr): Expr {
    return this.markConstant(this.define(name, expr, 1));
  }

  markConstant(expr: Expr): Expr {
    if (expr.kind === "symbol") this.constants.add(expr.name);
    return expr;
  }

  /** Records that a symbol holds the expression already. */
  alias(expr: Expr, made: Expr): void {
    this.symbols.set(expr, made);
  }

  openSymbolFor(expr: Expr): Expr | undefined {
    return this.open.get(expr);
  }

  symbolFor(expr: Expr): Expr | undefined {
    return this.symbols.get(expr);
  }

  require(condition: Expr, ...message: (string | Expr)[]): void {
    if (isConstant(condition, true)) return;
    const parts = message.map((part) => (typeof part === "string" ? part : hostValue(part)));
    this.add({ kind: "require", condition: this.value(condition), message: parts });
  }

  /** Says which buffer holds a tensor. */
  place(tensor: Tensor, buffer: Buffer): void {
    this.buffers.set(tensor, buffer);
  }

  /** The stride, in elements, of an argument's axis. */
  strideOf(tensor: Tensor, axis: number): Expr {
    const buffer = this.buffer(tensor);
    return this.input(`${buffer.name}_step${axis}`, "i64", { kind: "stride", type: "i64", axes: [], buffer, axis });
  }

  /** Says that a tensor is the memory of another, under other strides. */
  view(tensor: Tensor, source: Tensor, strides: readonly Expr[]): void {
    const name = this.names.fresh(`${source.name}_flat`);
    const buffer: Buffer = { name, role: "view", dtype: tensor.dtype, shape: this.shapeOf(name, tensor.shape) };
    this.add({ kind: "view", buffer, source: this.buffer(source), strides: strides.map((each) => this.value(each)) });
    this.place(tensor, buffer);
  }

  shapeOf(name: string, shape: readonly Expr[]): Value[] {
    return shape.map((size, axis) => hostValue(this.define(`${name}_size${axis}`, size, 0)));
  }

  /** The buffer of a tensor. Scratch is allocated here, the first time that it is asked for. */
  buffer(tensor: Tensor): Buffer {
    const known = this.buffers.get(tensor.incomingOf ?? tensor);
    if (known) return known;
    const name = this.names.fresh(tensor.name);
    const buffer: Buffer = { name, role: "scratch", dtype: tensor.dtype, shape: this.shapeOf(name, tensor.shape) };
    this.add({ kind: "allocate", buffer });
    this.place(tensor, buffer);
    return buffer;
  }
}
