/** Turns expressions into the values and statements of one kernel. */

import { intervalOf } from "../expr/interval.ts";
import { and } from "../expr/logic.ts";
import {
  bool,
  type Expr,
  type Index,
  indexAt,
  isConstant,
  isHost,
  isOp,
  type Label,
  type Load,
  labelled,
  memoised,
  nodesOf,
  type Tensor,
} from "../expr/node.ts";
import { identityOf } from "../expr/rewrite.ts";
import type { Heavy } from "../expr/structure.ts";
import type { Host } from "../plan/host.ts";
import { UniqueNames } from "../plan/names.ts";
import type { Schedule } from "../schedule/schedule.ts";
import { slope } from "../tile/access-pattern.ts";
import type { KernelScalar } from "../tile/program.ts";
import { type Access, type Axis, axesOfAccess, type NumberType, type Value, type Variable } from "../tile/value.ts";
import { legalise } from "./legalise.ts";
import { applicationValue, castTo, literal, read } from "./make-value.ts";
import { Narrowing } from "./narrow.ts";
import { patchOf } from "./patch.ts";
import type { Scope } from "./scope.ts";
import { throughTable } from "./tables.ts";

export interface Machine {
  readonly host: Host;
  /** Whether tiles are padded to their blocks. */
  readonly padded: boolean;
}

const tensorsUnder = memoised((expr): Tensor[] => [
  ...new Set(nodesOf([expr]).flatMap((each) => (each.kind === "load" ? each.tensor : []))),
]);

export class Lowering {
  readonly names: UniqueNames;
  readonly narrowing = new Narrowing();
  readonly scalars = new Map<string, KernelScalar>();
  /** The variables that hold something that the spec names. */
  readonly named = new Set<Variable>();
  /** The reductions whose loops are being built. */
  readonly pending = new Set<Expr>();
  private readonly nameless = new Set<Variable>();
  private readonly quoted = new Set<string>();
  private privateSlots = 1000;

  constructor(
    readonly machine: Machine,
    readonly schedule: Schedule,
    private readonly lowerHeavy: (lowering: Lowering, node: Heavy, home: Scope) => Value,
  ) {
    this.names = new UniqueNames(machine.host.names);
  }

  /** An index that no expression of the equations has. */
  privateIndex(lo: Expr, hi: Expr): Index {
    return indexAt(lo, hi, this.privateSlots++);
  }

  typeOf(expr: Expr, scope: Scope): NumberType {
    const scalar = expr.kind !== "index" && !expr.heavy && scope.tiled(expr.free).length === 0;
    return this.narrowing.fits(expr, scalar) ? "index" : expr.type;
  }

  homeOf(expr: Expr, scope: Scope): Scope {
    return scope.homeOf(expr, (pinned) => tensorsUnder(expr).some((tensor) => pinned.has(tensor)));
  }

  /** With an empty name, it is named once it is known to stay. */
  variable(name: string, type: NumberType, axes: readonly Axis[], mutable = false): Variable {
    const variable = { name: name && this.names.fresh(name), type, axes, mutable };
    if (!name) this.nameless.add(variable);
    return variable;
  }

  /** Computes a value once, into a variable. */
  hold(name: string, value: Value, scope: Scope): Value {
    if (value.kind === "literal" || value.kind === "symbol" || value.kind === "variable") return value;
    const target = this.variable(name, value.type, value.axes);
    scope.body.push({ kind: "let", target, value });
    return read(target);
  }

  /** Gives a name to a variable that has none of its own. */
  rename(variable: Variable, name: string): void {
    if (this.nameless.delete(variable)) Object.assign(variable, { name: this.names.fresh(name) });
  }

  /** Numbers those of the variables that have no name, in the order given. */
  number(variables: readonly Variable[]): void {
    for (const variable of variables) this.rename(variable, "t");
  }

  /** Declares a variable that later statements change. */
  state(name: string, start: Value, axes: readonly Axis[], scope: Scope): Variable {
    const target = this.variable(name, start.type, axes, true);
    scope.body.push({ kind: "let", target, value: start });
    return target;
  }

  quote(text: Label["text"], scope: Scope): void {
    if (text === undefined || this.quoted.has(text)) return;
    this.quoted.add(text);
    scope.body.push({ kind: "comment", text });
  }

  /** A symbol as the kernel receives it. A size is an `index`; a param, which may be a seed, keeps its 64 bits. */
  symbol(expr: Expr & { kind: "symbol" }): Value {
    const isSize = intervalOf(expr)[0] >= 0 && this.narrowing.fits(expr, true);
    const type = this.scalars.get(expr.name)?.type ?? (isSize ? "index" : expr.type);
    this.scalars.set(expr.name, { name: expr.name, type, constant: this.machine.host.constants.has(expr.name) });
    return { kind: "symbol", type, axes: [], name: expr.name };
  }

  access(load: Pick<Load, "tensor" | "args" | "checked">, scope: Scope, mask?: Expr): Access {
    const { tensor, args } = load;
    const { subscripts, checked, condition } = throughTable(load, mask ?? tensor.presence);
    const indices = subscripts.map((subscript) => this.value(subscript, scope));
    const spansGrid = this.schedule.grid.every((index) => args.some((subscript) => subscript.free.includes(index)));
    const reuse = spansGrid ? scope.reuse : undefined;
    return {
      buffer: this.machine.host.buffer(tensor),
      indices,
      checked,
      mask: condition && this.value(condition, scope),
      reuse,
      patch: patchOf(this, subscripts, scope),
      shared: tensor === this.schedule.team?.slots ? "awaited" : undefined,
    };
  }

  value(expr: Expr, scope: Scope): Value {
    if (expr.kind === "constant") return literal(this.typeOf(expr, scope), expr.value);
    if (expr.kind === "index") {
      const binding = scope.lookup(expr);
      if (!binding) throw new Error(`The index ${expr.label?.name} is used outside its loop.`);
      return binding.value;
    }
    const home = this.homeOf(expr, scope);
    let value = home.values.get(expr);
    if (!value) {
      value = this.compute(expr, home);
      home.values.set(expr, value);
    }
    return value;
  }

  /** On a tile machine, `load if condition else 0` is one masked load, which can go straight to shared memory. */
  private maskedLoad(expr: Expr, home: Scope): Load | undefined {
    if (!this.machine.padded || !this.schedule.products || !isOp(expr, "select")) return undefined;
    const [, source, otherwise] = expr.args;
    if (source.kind !== "load" || otherwise !== identityOf("sum", expr.type) || home.values.has(source))
      return undefined;
    const alike = home.tiled(expr.free).length === home.tiled(source.free).length && this.homeOf(source, home) === home;
    return alike ? source : undefined;
  }

  /** That an axis is not empty is compiled in, so that the guards on empty sums cost nothing. */
  private compiledIn(expr: Expr): Expr | undefined {
    const { host, padded } = this.machine;
    const [zero, size] = isOp(expr, "lt") ? expr.args : [];
    const isExtent = padded && zero && isConstant(zero, 0n) && size.kind === "symbol" && intervalOf(size)[0] === 0;
    return isExtent ? host.markConstant(host.define(`HAS_${size.name}`, expr)) : undefined;
  }

  /** A tile's divisor comes from the host as it is, since a kernel is told only of its arguments what they are multiples of. */
  private nameDivisor({ args: [dividend, divisor] }: Expr, home: Scope): void {
    const { host, padded } = this.machine;
    const isLength = (part: Expr): boolean => part.kind === "symbol" && !host.constants.has(part.name);
    const sizes = isHost(divisor) ? nodesOf([divisor]).filter(isLength) : [];
    if (
      padded &&
      sizes.length > 0 &&
      sizes.every((size) => intervalOf(size)[0] >= 0) &&
      home.tiled(dividend.free).length > 0
    )
      host.define("divisor", divisor);
  }

  private compute(expr: Exclude<Expr, { kind: "constant" | "index" }>, home: Scope): Value {
    const alias = expr.kind === "symbol" ? expr : (this.compiledIn(expr) ?? this.machine.host.symbolFor(expr));
    if (alias?.kind === "symbol") return castTo(this.typeOf(alias, home), this.symbol(alias));
    let value: Value;
    const source = this.maskedLoad(expr, home) ?? expr;
    if (source.kind === "load") {
      const access = this.access(
        source,
        home,
        source === expr ? undefined : and(expr.args[0], source.tensor.presence ?? bool(true)),
      );
      const shared = source.tensor.counts ? "counted" : access.shared;
      value = {
        kind: "load",
        type: this.typeOf(expr, home),
        axes: axesOfAccess(access),
        access: { ...access, shared },
      };
    } else if (expr.kind === "apply") {
      const legal = legalise(expr);
      if (legal) return this.value(labelled(legal, expr.label), home);
      if (expr.op === "quot" || expr.op === "rem") this.nameDivisor(expr, home);
      const width = this.typeOf(expr, home) === "index" ? "index" : "i64";
      const wide = expr.op === "uniform" || (expr.type === "i64" && width === "i64");
      const operands = expr.args.map((arg) =>
        wide && arg.kind === "symbol" ? this.symbol(arg) : this.value(arg, home),
      );
      value = applicationValue(expr, operands, width);
      // Sums of lanes stay in the subscripts, where a provider can see how they step.
      const affine = expr.type === "i64" && ["add", "sub", "mul", "neg"].some((op) => isOp(expr, op as "add"));
      if (affine && value.axes.some((axis) => slope(value, axis) !== undefined)) return value;
    } else return this.lowerHeavy(this, expr as Heavy, home);

    const name = source.kind === "load" ? `${source.tensor.name}_${value.axes.length > 0 ? "tile" : "value"}` : "";
    if (expr.kind !== "load") this.quote(expr.label?.text, home);
    const held = this.hold(expr.label?.name ?? name, value, home);
    if (expr.label && held.kind === "variable") this.named.add(held.variable);
    return held;
  }
}
