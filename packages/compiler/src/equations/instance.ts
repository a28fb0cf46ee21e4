/** Binds the sizes and params of an operator and of those that it calls, and has the host check them. */

import { type Call, EinkornError, type Operator, type TensorDeclaration, type Term } from "@einkorn/spec";
import { floordiv, mod, mul, product, sub } from "../expr/arithmetic.ts";
import { declareInterval, intervalOf } from "../expr/interval.ts";
import { and, conjuncts, eq, le, not, or, slackOfCondition } from "../expr/logic.ts";
import { bool, type Expr, int, isConstant, isHost, isOp, nodesOf } from "../expr/node.ts";
import { atomsOf, byAtom, fromPolynomial, numberOf } from "../expr/polynomial.ts";
import { declareLimit, forgetVerdicts, isNonNegative } from "../expr/prove.ts";
import { rewriter } from "../expr/rewrite.ts";
import type { Host } from "../plan/host.ts";
import type { Result } from "./faults.ts";
import { restartable } from "./nesting.ts";
import { type Names, translate } from "./terms.ts";

/** One use of an operator. */
export interface Instance {
  readonly operator: Operator;
  readonly scalars: Map<string, Expr>;
  readonly shapes: Map<string, readonly Expr[]>;
  readonly callees: Map<Call, Instance>;
}

export interface Given {
  readonly shape: readonly Expr[];
  readonly presence?: Expr;
}

/** A caller's shape as a callee's declaration sees it: the leading axes of a starred one are merged. */
export function mergedShape(declaration: TensorDeclaration, shape: readonly Expr[]): Expr[] {
  const leading = shape.length - declaration.shape.length + 1;
  return declaration.star ? [product(shape.slice(0, leading)), ...shape.slice(leading)] : [...shape];
}

export class Binder {
  /** What the host's checks say of size symbols: where `H % G == 0`, `H` is `G * R`. */
  private readonly facts = new Map<Expr, Expr>();

  constructor(private readonly host: Host) {}

  readonly refine = (expr: Expr): Expr =>
    rewriter(
      () => undefined,
      (node) => (this.facts.has(node) ? this.refine(this.facts.get(node) as Expr) : undefined),
    )(expr);

  /** A term of sizes and params. */
  scalar(instance: Instance, term: Term, what: string): Expr {
    const known = new Map<string, Result>();
    const names: Names = {
      scalar: (name) => instance.scalars.get(name) as Expr,
      read: (name, subscripts) => {
        const { indices, value } = instance.operator.definitions.get(name) ?? { indices: [], value: term };
        const key = `${name} ${subscripts.map((each) => each.id)}`;
        const bound = new Map(indices.map((index, at) => [index, subscripts[at]]));
        if (!known.has(key))
          restartable(() => known.set(key, translate(value, { names, indices: bound, statement: name })));
        return known.get(key) as Result;
      },
    };
    const { value, faults } = restartable(() => translate(term, { names, indices: new Map(), statement: what }));
    if (!isHost(value))
      throw new EinkornError(`${what} holds a reduction. Write it as arithmetic on sizes and params.`);
    this.host.require(not(or(...faults.values())), `${what} divides by zero.`);
    return value;
  }

  private learn(condition: Expr): void {
    for (const fact of conjuncts(this.refine(condition))) {
      const slack = slackOfCondition(fact) ?? [];
      const [only, other, ...more] = atomsOf(slack);
      for (const symbol of [only, other].filter((atom) => atom?.kind === "symbol" && more.length === 0)) {
        const { quotient, rest } = byAtom(slack, symbol);
        if (numberOf(quotient) === 1n && !other) declareInterval(symbol, -Number(numberOf(rest)));
        if (numberOf(quotient) !== -1n) continue;
        declareLimit(symbol, fromPolynomial(rest));
        const larger = fromPolynomial(rest);
        if (larger.kind === "symbol") declareInterval(larger, intervalOf(symbol)[0]);
      }
      const [left, right] = fact.args;
      if (!(isOp(fact, "le") || isOp(fact, "eq")) || !isOp(left, "mod") || !isConstant(right, 0n)) continue;
      const [size, divisor] = left.args;
      const circular = nodesOf([divisor]).includes(size);
      if (size.kind !== "symbol" || circular || !isNonNegative(size) || !isNonNegative(divisor)) continue;
      for (const atom of nodesOf([divisor])) if (atom === divisor && atom.kind === "symbol") declareInterval(atom, 1);
      forgetVerdicts();
      const name = divisor.kind === "symbol" ? `${size.name}_per_${divisor.name}` : `${size.name}_part`;
      const quotient = this.host.define(name, floordiv(size, divisor), 0);
      this.facts.set(size, mul(divisor, quotient));
      this.host.alias(mul(divisor, quotient), size);
    }
  }

  private require(condition: Expr, ...message: (string | Expr)[]): void {
    this.host.require(condition, ...message);
    this.learn(condition);
    forgetVerdicts();
  }

  /** The size `name` of an axis that has `scale * name + offset` elements. */
  solveSize(operator: Operator, name: string, extent: Expr, where: string): Expr {
    const { tensor, axis, scale, offset } = operator.sizes.find((size) => size.name === name) as Operator["sizes"][0];
    const rest = sub(extent, int(offset));
    const text = operator.tensors.find((each) => each.name === tensor)?.shapeText[axis];
    const exact = and(eq(mod(rest, int(scale)), int(0)), le(int(0), floordiv(rest, int(scale))));
    const message = [
      `${where}${tensor} has `,
      extent,
      ` elements on the axis that must be ${text}, for a whole ${name} of 0 or more.`,
    ];
    if (where === "") this.host.require(exact, ...message);
    else this.require(exact, ...message);
    return floordiv(rest, int(scale));
  }

  private expect(where: string, declaration: TensorDeclaration, given: Given, wanted: readonly Expr[]): void {
    for (const [axis, size] of wanted.entries()) {
      const agrees = or(not(given.presence ?? bool(true)), eq(given.shape[axis], size));
      const text = declaration.shapeText[axis];
      this.host.require(
        agrees,
        `${where}${declaration.name} has `,
        given.shape[axis],
        ` elements on the axis that must be ${text} = `,
        size,
        ".",
      );
    }
  }

  /** Finishes an instance whose sizes and params are bound. `where` starts each message. */
  complete(instance: Instance, given: ReadonlyMap<string, Given>, where: string): void {
    const { operator } = instance;
    for (const { condition, text } of operator.requires) {
      const value = this.scalar(instance, condition, `${where}The condition ${text}`);
      const symbols = [...instance.scalars].filter(
        ([, scalar]) => scalar.type === "i64" && nodesOf([value]).includes(scalar),
      );
      const values = symbols.flatMap(([name, scalar], at) => [`${at === 0 ? " Here" : ","} ${name} = `, scalar]);
      this.require(value, `${where}The call requires ${text}.`, ...values, values.length > 0 ? "." : "");
    }
    for (const declaration of operator.tensors) {
      const { name, shapeText } = declaration;
      const shape = declaration.shape.map((size, axis) =>
        this.scalar(instance, size, `${where}The size ${shapeText[axis]} of ${name}`),
      );
      for (const [axis, size] of shape.entries()) {
        this.host.require(le(int(0), size), `${where}The size ${shapeText[axis]} of ${name} comes out as `, size, ".");
      }
      const argument = given.get(name);
      if (argument) this.expect(where, declaration, argument, shape);
      instance.shapes.set(name, shape);
    }
    for (const call of operator.calls) instance.callees.set(call, this.bindCall(instance, call));
  }

  private bindCall(caller: Instance, call: Call): Instance {
    const operator = call.callee;
    const instance: Instance = { operator, scalars: new Map(), shapes: new Map(), callees: new Map() };
    const where = `In the call of ${operator.name}: `;
    const outputs = operator.tensors.filter((tensor) => tensor.role === "output");
    const given = new Map<string, Given>();
    for (const declaration of operator.tensors) {
      const name = call.tensors.get(declaration.name)?.name ?? call.results[outputs.indexOf(declaration)];
      if (name) given.set(declaration.name, { shape: mergedShape(declaration, caller.shapes.get(name) as Expr[]) });
    }
    for (const { name, tensor, axis } of operator.sizes) {
      instance.scalars.set(name, this.solveSize(operator, name, (given.get(tensor) as Given).shape[axis], where));
    }
    for (const { name, fallback } of operator.params) {
      const term = call.params.get(name);
      instance.scalars.set(
        name,
        this.scalar(term ? caller : instance, term ?? (fallback as Term), `${where}The param ${name}`),
      );
    }
    this.complete(instance, given, where);
    return instance;
  }

  /** Rewrites an instance's sizes with all that has been learnt. A size not plainly 0 or more gets a symbol that is. */
  settle(instance: Instance): void {
    for (const [name, scalar] of instance.scalars) instance.scalars.set(name, this.refine(scalar));
    for (const { name, shapeText } of instance.operator.tensors) {
      const shape = (instance.shapes.get(name) as Expr[]).map(this.refine).map((size, axis) => {
        if (isNonNegative(size)) return size;
        const named = this.host.defineOpenly(
          /^\w+$/.test(shapeText[axis]) ? shapeText[axis] : `${name}_size${axis}`,
          size,
        );
        declareInterval(named, 0);
        forgetVerdicts();
        return named;
      });
      instance.shapes.set(name, shape);
    }
    for (const [call, callee] of instance.callees) {
      this.inherit(instance, call, callee);
      this.settle(callee);
    }
  }

  /** A callee's starred size becomes the product of the caller's settled ones, so that the two are seen to agree. */
  private inherit(caller: Instance, call: Call, callee: Instance): void {
    for (const declaration of callee.operator.tensors) {
      const passed = declaration.star && caller.shapes.get(call.tensors.get(declaration.name)?.name ?? "");
      if (!passed || callee.operator.sizes.every(({ tensor, axis }) => tensor !== declaration.name || axis > 0))
        continue;
      const [before, [after]] = [callee.shapes.get(declaration.name)?.[0], mergedShape(declaration, passed)];
      for (const [name, scalar] of callee.scalars) if (scalar === before) callee.scalars.set(name, after);
      for (const [name, shape] of callee.shapes)
        callee.shapes.set(
          name,
          shape.map((size) => (size === before ? after : size)),
        );
    }
  }
}
