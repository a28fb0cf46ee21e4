/** One turn of a reduction: combines a tile of its terms into the result, by a matrix product where they form one. */

import { and, conjuncts, select } from "../expr/logic.ts";
import { bool, type Expr, type Index, isConstant, isOp, type Reduction } from "../expr/node.ts";
import { identityOf } from "../expr/rewrite.ts";
import { contracts, factorsOf, namedIndices, names, narrowFloatOf, productOf } from "../expr/structure.ts";
import type { Combiner } from "../tile/program.ts";
import { unionOfAxes, type Value, type Variable } from "../tile/value.ts";
import type { Lowering } from "./lowering.ts";
import { castTo, literal, live, operate, read } from "./make-value.ts";
import { type Binding, Scope } from "./scope.ts";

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
  /** The terms of its filter that are not in `filter`, since they hold except on the edge. */
  readonly edgeTerms: readonly Expr[];
  /** Whether any of those, or an end, or the padding leaves out a term of the loop's block, if that can be told cheaply. */
  readonly onEdge?: Expr;
  /** Whether any row of a product uses the term, where that has been stored. */
  readonly used?: Expr;
  /** Whether the row has a term in the loop's block, likewise. */
  readonly served?: Expr;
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
  if (isOp(expr, "select")) return expr.args.slice(1).every((arm) => zero(arm) || isConstant(arm, 0));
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

/** The conditions that leave out the terms past a turn's ends. */
export function edgesOf(lowering: Lowering, turn: Turn, scope: Scope): Value[] {
  return [...turn.bounds, ...(turn.boundsPadding ? [] : paddingOf(lowering, turn.index, scope))];
}

/** The first value where the edges hold, and else the second. Between products, blocks that are wholly inside skip the mask. */
export function maskedOnEdge(
  lowering: Lowering,
  turn: Turn,
  name: string,
  edges: readonly Value[],
  [value, otherwise]: [Value, Value],
  scope: Scope,
): Value {
  if (edges.length + turn.edgeTerms.length === 0 || !turn.onEdge)
    return lowering.hold(name, masked(edges, value, otherwise), scope);
  const axes = unionOfAxes(
    value.axes,
    ...edges.map((edge) => edge.axes),
    scope.axesOf(turn.edgeTerms.flatMap(namedIndices)),
  );
  const target = lowering.state(name, value, axes, scope);
  const inner = new Scope(scope);
  inner.bindings.set(turn.index, scope.lookup(turn.index) as Binding);
  const terms = turn.edgeTerms.map((term) => lowering.value(term, inner));
  inner.body.push({ kind: "set", target, value: masked([...edges, ...terms], read(target), otherwise) });
  scope.body.push({ kind: "branch", condition: lowering.value(turn.onEdge, scope), body: inner.body });
  return read(target);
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
  const [axis] = scope.axesOf([index]);
  const factors = factorsOf(turn.body).filter(({ expr }) => !isConstant(expr, 1));
  const own = sides.map((side) => factors.filter(({ expr }) => names(expr, side)));
  const loose = factors.filter((factor) => !own.flat().includes(factor));
  own[weights || own[1].length === 1 ? 0 : 1].push(...loose);
  const exprs = own.map((side) => productOf(side, node.type));

  const operand = (expr: Expr, [mine, theirs]: [Index, Index], weighted: boolean): Value => {
    if (weighted && weights && isConstant(expr, 1)) return weights;
    const [myAxis, theirAxis] = [mine, theirs].map((each) => scope.axesOf([each])[0]);
    // An operand that is a product itself takes the listed terms on the edge alone.
    const filters = [...conjuncts(turn.filter), ...(expr.heavy && !weights ? [] : turn.edgeTerms)];
    const marked = theirs === lowering.schedule.sparse?.row ? turn.used : undefined;
    const open = filters.filter((term) => !(marked && turn.edgeTerms.includes(term)));
    const own = open.filter((term) => !names(term, theirs));
    // What only the other side's data masks out, for all its lanes, may hold anything, and must not reach the matrix unit.
    const foreign = open.filter((term) => term.readsData && !own.includes(term) && names(term, index));
    const value = lowering.value(select(and(...own, marked ?? bool(true)), expr, identityOf("sum", expr.type)), scope);
    const used = foreign.map((term) => {
      const target = lowering.variable("used", "bool", [axis]);
      const lanes = masked(paddingOf(lowering, theirs, scope), lowering.value(term, scope), literal("bool", false));
      scope.body.push({ kind: "reduce", target, op: "any", axis: theirAxis, value: lanes, accumulate: false });
      return read(target);
    });
    const zero = identityValue("sum", value.type);
    const bounds = turn.bounds.filter((bound) => !bound.axes.includes(theirAxis));
    const covered = padsWithZero(lowering, expr, index) || (turn.boundsPadding && bounds.length === turn.bounds.length);
    const edges = [...bounds, ...(covered ? [] : paddingOf(lowering, index, scope))];
    const kept = masked(used, weighted && weights ? operate("mul", [weights, value]) : value, zero);
    const term =
      expr.heavy && !weights
        ? maskedOnEdge(lowering, turn, "terms", edges, [kept, zero], scope)
        : masked(edges, kept, zero);
    if (!term.axes.includes(myAxis) || !term.axes.includes(axis))
      throw new Error("An operand of a product lacks an axis.");
    return term;
  };
  const [left, right] = [operand(exprs[0], sides, true), operand(exprs[1], [sides[1], sides[0]], false)];
  const sources = [turn.score ?? exprs[0], exprs[1]];
  const operands = node.type === "i64" ? "i8" : (narrowFloatOf(sources) ?? node.type);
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
  const combine = (term: Value, { body: statements }: Scope): void => {
    if (!axis || target.axes.includes(axis))
      statements.push({ kind: "set", target, value: combined(node.op, read(target), term) });
    else
      statements.push({
        kind: "reduce",
        ...into,
        op: node.op,
        axis,
        value: spread(term, scope.lookup(index)?.value as Value),
      });
  };
  if (weights && isConstant(body, 1)) {
    combine(weights, scope);
    return;
  }
  if (turn.served && node.op === "any" && isConstant(turn.filter, true) && isConstant(body, true)) {
    scope.body.push({ kind: "set", target, value: combined("any", read(target), lowering.value(turn.served, scope)) });
    return;
  }
  const neutral = turn.boundsPadding || (node.op === "sum" && padsWithZero(lowering, body, index));
  const edges = [...turn.bounds, ...(neutral ? [] : paddingOf(lowering, index, scope))];
  const both = (a: Value, b: Value): Value => operate("and", [a, b]);
  const term = castTo(target.type, lowering.value(body, scope));
  const conditions = [
    ...edges,
    ...filtersOf(lowering, turn, scope),
    ...turn.edgeTerms.map((each) => lowering.value(each, scope)),
  ];
  if (node.op === "any" && conditions.length > 0) combine(conditions.reduce(both), scope);
  else
    combine(
      masked(conditions, weights ? operate("mul", [weights, term]) : term, identityValue(node.op, target.type)),
      scope,
    );
}

/** The value along the lane's axis too, for a statement that needs that axis. */
export function spread(value: Value, lane: Value): Value {
  return value.axes.includes(lane.axes[0]) ? value : operate("select", [operate("eq", [lane, lane]), value, value]);
}
