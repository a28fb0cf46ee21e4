/** One turn of a reduction: combines a tile of its terms into the result, by a matrix product where they form one. */

import { storedTypeOf } from "../expr/convert.ts";
import { conjuncts } from "../expr/logic.ts";
import { type Expr, type Index, isConstant, isOp, type Reduction } from "../expr/node.ts";
import { identityOf } from "../expr/rewrite.ts";
import { contracts, factorsOf, names, narrowFloatOf, productOf } from "../expr/structure.ts";
import type { Combiner } from "../tile/program.ts";
import type { Axis, Value, Variable } from "../tile/value.ts";
import type { Lowering } from "./lowering.ts";
import { castTo, literal, live, operate, read } from "./make-value.ts";
import type { Scope } from "./scope.ts";

/** A reduction's parts over the index of the loop that runs it. */
export interface Turn {
  readonly node: Reduction;
  readonly index: Index;
  readonly filter: Expr;
  readonly body: Expr;
  readonly score?: Expr;
  /** The ends of its own range, as conditions on the loop's lanes. */
  readonly bounds: readonly Value[];
  /** Whether those leave out the padding too. */
  readonly boundsPadding: boolean;
}

const OPERATIONS = { sum: "add", prod: "mul", max: "max", min: "min", any: "or", all: "and" } as const;

export const combined = (op: Combiner, a: Value, b: Value): Value => operate(OPERATIONS[op], [a, b]);

export function identityValue(op: Combiner, type: Value["type"]): Value {
  return literal(type, (identityOf(op, type === "index" ? "i64" : type) as Expr & { kind: "constant" }).value);
}

export function masked(conditions: readonly Value[], value: Value, otherwise: Value): Value {
  return conditions.length === 0
    ? value
    : operate("select", [conditions.reduce((a, b) => operate("and", [a, b])), value, otherwise]);
}

/** Whether the expression is 0 on the padding of an index's tile, as a load along it is. */
export function vanishes(expr: Expr, index: Index, depth = 6): boolean {
  if (expr.kind === "load") return names(expr, index);
  if (expr.kind !== "apply" || depth === 0) return false;
  const zero = (arg: Expr): boolean => vanishes(arg, index, depth - 1);
  if (isOp(expr, "mul"))
    return (
      expr.args.some(zero) &&
      expr.args.every((arg) => zero(arg) || (arg.kind === "constant" && Number.isFinite(Number(arg.value))))
    );
  return ["add", "sub", "neg", "abs", "rounded", "cast"].includes(expr.op) && expr.args.every(zero);
}

/** The state of a recurrence is read as a load is, but its padding holds whatever was computed there. */
const padsWithZero = (lowering: Lowering, expr: Expr, index: Index): boolean =>
  !lowering.schedule.carries && vanishes(expr, index);

export function paddingOf(lowering: Lowering, index: Index, scope: Scope): Value[] {
  const axis = scope.lookup(index)?.tile?.axis;
  return axis && lowering.machine.padded ? [live(axis)] : [];
}

export function filtersOf(lowering: Lowering, turn: Turn, scope: Scope): Value[] {
  return conjuncts(turn.filter).map((term) => lowering.value(term, scope));
}

/** The rows and the columns of the node, if it is a matrix product over the tiles of the scope. */
export function productAxes(lowering: Lowering, node: Reduction, scope: Scope): [Index, Index] | undefined {
  const [row, column, ...others] = scope.tiled(node.free).map(({ index }) => index);
  const tiled = lowering.schedule.products && lowering.schedule.blocks.has(node.index);
  return tiled && column && others.length === 0 && contracts(node, row, column) ? [row, column] : undefined;
}

/** With `weights`, each term is multiplied by them, and they are 0 wherever the turn leaves a term out. */
function addProduct(
  lowering: Lowering,
  turn: Turn,
  sides: [Index, Index],
  into: Into,
  scope: Scope,
  weights?: Value,
): void {
  const { node, index } = turn;
  const [axis, rowAxis, columnAxis] = [index, ...sides].map((each) => scope.axesOf([each])[0]);
  const factors = factorsOf(turn.body).filter(({ expr }) => !isConstant(expr, 1));
  const own = sides.map((side) => factors.filter(({ expr }) => names(expr, side)));
  const loose = factors.filter((factor) => !own.flat().includes(factor));
  own[weights || own[1].length === 1 ? 0 : 1].push(...loose);
  const exprs = own.map((side) => productOf(side, node.type));
  const conditions = [...turn.bounds, ...filtersOf(lowering, turn, scope)];

  const operand = (expr: Expr, mine: Axis, theirs: Axis, weighted: boolean): Value => {
    if (weighted && weights && isConstant(expr, 1)) return weights;
    const value = lowering.value(expr, scope);
    const applies = conditions.filter((condition) => !condition.axes.includes(theirs));
    // What only the other side's data masks out, for all its lanes, may hold anything, and must not reach the matrix unit.
    for (const term of conjuncts(turn.filter).filter((each) => each.readsData)) {
      const condition = lowering.value(term, scope);
      if (!condition.axes.includes(theirs) || !condition.axes.includes(axis)) continue;
      const used = lowering.variable("used", "bool", [axis]);
      const live = masked(
        lowering.machine.padded ? [{ kind: "live", type: "bool", axes: [theirs], axis: theirs }] : [],
        condition,
        literal("bool", false),
      );
      scope.body.push({ kind: "reduce", target: used, op: "any", axis: theirs, value: live, accumulate: false });
      applies.push(read(used));
    }
    const padding = padsWithZero(lowering, expr, index) ? [] : paddingOf(lowering, index, scope);
    const term = masked(
      [...applies, ...padding],
      weighted && weights ? operate("mul", [weights, value]) : value,
      identityValue("sum", value.type),
    );
    if (!term.axes.includes(mine) || !term.axes.includes(axis))
      throw new Error("An operand of a product lacks an axis.");
    return term;
  };
  const [left, right] = [operand(exprs[0], rowAxis, columnAxis, true), operand(exprs[1], columnAxis, rowAxis, false)];
  const sources = [turn.score ?? exprs[0], exprs[1]];
  const operands = node.type === "i64" ? (storedTypeOf(exprs[0]) ?? "i64") : (narrowFloatOf(sources) ?? node.type);
  scope.body.push({ kind: "dot", ...into, axis, left, right, operands });
}

export interface Into {
  readonly target: Variable;
  /** If not, the statement declares its target. */
  readonly accumulate: boolean;
}

/** A target that has the turn's own axis keeps a result for each lane. */
export function addTerms(
  lowering: Lowering,
  turn: Turn,
  sides: [Index, Index] | undefined,
  into: Into,
  scope: Scope,
  weights?: Value,
): void {
  const { node, index, body } = turn;
  const { target } = into;
  lowering.quote(node.label?.text, scope);
  if (sides) {
    addProduct(lowering, turn, sides, into, scope, weights);
    return;
  }

  const axis = scope.lookup(index)?.tile?.axis;
  let term = weights && isConstant(body, 1) ? weights : castTo(target.type, lowering.value(body, scope));
  if (term !== weights) {
    const neutral = turn.boundsPadding || (node.op === "sum" && padsWithZero(lowering, body, index));
    const conditions = [
      ...turn.bounds,
      ...filtersOf(lowering, turn, scope),
      ...(neutral ? [] : paddingOf(lowering, index, scope)),
    ];
    const product = weights ? operate("mul", [weights, term]) : term;
    term =
      node.op === "any" && conditions.length > 0
        ? conditions.reduce((a, b) => operate("and", [a, b]))
        : masked(conditions, product, identityValue(node.op, target.type));
  }
  if (!axis || target.axes.includes(axis))
    scope.body.push({ kind: "set", target, value: combined(node.op, read(target), term) });
  else
    scope.body.push({
      kind: "reduce",
      ...into,
      op: node.op,
      axis,
      value: spread(term, scope.lookup(index)?.value as Value),
    });
}

/** The value along the lane's axis too, for a statement that needs that axis. */
export function spread(value: Value, lane: Value): Value {
  return value.axes.includes(lane.axes[0]) ? value : operate("select", [operate("eq", [lane, lane]), value, value]);
}
