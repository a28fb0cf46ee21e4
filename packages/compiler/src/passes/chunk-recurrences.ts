/**
 * Turns a recurrence that fades a matrix and adds an outer product into matrix products over chunks of steps.
 *
 *   state[t, d, e] = a[t] * state[t - 1, d, e] + k[t, d] * v[t, e]
 *   out[t, e] = sum(q[t, d] * state[t, d, e] for d)
 *
 * Only the state at the end of each chunk is computed. Within a chunk, `out` is the faded product of `q` with the
 * state before it, plus the products of `q` with the chunk's own `k`, faded and applied to its `v`.
 */

import {
  type Assign,
  changeDomain,
  definition,
  type Equation,
  exprsOf,
  loadsOf,
  mapEquation,
  type Sequence,
} from "../equations/equation.ts";
import { abs, add, ceildiv, floordiv, max, mod, mul, neg, sub } from "../expr/arithmetic.ts";
import { cast, convert, load } from "../expr/convert.ts";
import { linearIn } from "../expr/linear.ts";
import { and, eq, lt, select } from "../expr/logic.ts";
import {
  bool,
  constant,
  type Expr,
  type Index,
  indexOver,
  int,
  isConstant,
  isOp,
  labelled,
  nodesOf,
  type Reduction,
  raw,
} from "../expr/node.ts";
import { reduce, rewriter, scan, substitution } from "../expr/rewrite.ts";
import { factorsOf, names, narrowFloatOf, productOf } from "../expr/structure.ts";
import { stepOf } from "../lower/sequence.ts";
import type { Pass } from "./pass.ts";
import { scratchOver } from "./store.ts";

const CHUNK = 128;
/** The logarithm that stands for a factor of 0. */
const LOWEST_LOG = -1e4;

interface Shape {
  readonly state: Assign;
  readonly time: Index;
  /** The axis that readers sum over, and the one that they keep. */
  readonly depth: Index;
  readonly column: Index;
  readonly fade: Expr;
  readonly key: Expr;
  readonly value: Expr;
  /** The sums that read the state, each with what it multiplies the state by. */
  readonly queries: ReadonlyMap<Expr, Expr>;
}

function shapeOf(sequence: Sequence, later: readonly Equation[]): Shape | undefined {
  const [state, ...others] = sequence.members;
  const [{ index: time, descending }, ...levels] = sequence.times;
  const plain =
    others.length + levels.length === 0 && !descending && state.tensor.role === "scratch" && state.value.type === "f32";
  if (!plain || !isConstant(state.guard, true) || !state.indices.every((index, axis) => index === state.domain[axis]))
    return undefined;
  const readsOf = (equations: readonly Equation[]) => loadsOf(equations).filter((read) => read.tensor === state.tensor);
  const [previous, ...more] = readsOf([sequence]);
  const parts =
    previous && more.length === 0 && stepOf(sequence, previous) === "previous"
      ? linearIn(state.value, previous)
      : undefined;
  if (!parts?.factor || !parts.offset || parts.offset.heavy || parts.factor.heavy || parts.reads.readsData)
    return undefined;

  const current = load(state.tensor, state.indices);
  const sums = nodesOf(later.flatMap(exprsOf)).filter(
    (node): node is Reduction =>
      node.kind === "reduce" &&
      node.op === "sum" &&
      factorsOf(node.body).some(({ expr, divides }) => expr === current && !divides),
  );
  const depth = sums[0]?.index;
  const terms = factorsOf(parts.offset);
  const queries = new Map<Expr, Expr>(
    sums.map((sum) => [
      sum,
      productOf(
        factorsOf(sum.body).filter(({ expr }) => expr !== current),
        "f32",
      ),
    ]),
  );
  const key = productOf(
    terms.filter(({ expr }) => names(expr, depth)),
    "f32",
  );
  const value = productOf(
    terms.filter(({ expr }) => !names(expr, depth)),
    "f32",
  );
  const column = state.domain.findLast(
    (index) =>
      index !== time &&
      names(value, index) &&
      ![key, parts.factor as Expr, ...queries.values()].some((expr) => names(expr, index)),
  );
  if (!column || !state.domain.includes(depth) || !names(key, depth) || names(parts.factor, depth)) return undefined;
  if (!sums.every((sum) => sum.index === depth && !sum.weight && isConstant(sum.filter, true))) return undefined;
  // Nothing else may read the state, but for its last step.
  const blank = rewriter(
    () => undefined,
    (expr) => (queries.has(expr) ? queries.get(expr) : undefined),
  );
  const readers = later.filter((equation) => readsOf([equation]).includes(current));
  const left = readsOf(later.map((equation) => mapEquation(equation, blank)));
  const simple = readers.every(
    (each) =>
      each.kind === "assign" &&
      each.indices.includes(time) &&
      !nodesOf(exprsOf(each)).some((node) => node.kind === "scan" || (node.kind === "reduce" && node.index === time)),
  );
  return simple && left.every((read) => stepOf(sequence, read) === "last")
    ? { state, time, depth, column, fade: parts.factor, key, value, queries }
    : undefined;
}

/** The product of the factors of a chunk's steps after `from`, up to and with `to`, and the equations that it reads. */
function fading(
  { fade, time }: Shape,
  chunk: Index,
  step: Index,
): { equations: Equation[]; between(at: Expr, from: Expr, to: Expr): Expr } {
  // The first step has no state to fade.
  const own = isOp(fade, "select") && fade.args[0] === lt(int(0), time) ? fade.args[1] : fade;
  if (own.kind === "constant" && own.value === 1) return { equations: [], between: () => own };
  const position = add(mul(chunk, int(CHUNK)), step);
  const running = (name: string, term: Expr): { equation: Equation; at(at: Expr, step: Expr): Expr } => {
    const indices = [...own.free.filter((index) => index !== time), chunk, step];
    const { tensor } = scratchOver(name, term.type, indices);
    const counted = select(
      and(lt(int(0), position), lt(position, time.hi)),
      substitution([[time, position]])(term),
      constant(term.type, 0),
    );
    return {
      equation: definition(tensor, indices, scan("sum", step, counted, false)),
      at: (at, place) => load(tensor, [...indices.slice(0, -2), at, place]),
    };
  };
  // Logarithms are summed in f64, so that their differences keep all the digits of an f32.
  const logs = running(
    "log_fade",
    cast(max(isOp(own, "exp") ? own.args[0] : raw("log", "f32", [abs(own)]), constant("f32", LOWEST_LOG)), "f64"),
  );
  const signs =
    isOp(own, "exp") || isOp(own, "sigmoid")
      ? undefined
      : running("sign_changes", cast(lt(own, constant("f32", 0)), "i64"));
  return {
    equations: signs ? [logs.equation, signs.equation] : [logs.equation],
    between(at, from, to) {
      const size = raw("exp", "f32", [cast(sub(logs.at(at, to), logs.at(at, from)), "f32")]);
      return signs ? select(eq(mod(sub(signs.at(at, to), signs.at(at, from)), int(2)), int(0)), size, neg(size)) : size;
    },
  };
}

function inChunks(shape: Shape, later: readonly Equation[]): Equation[] {
  const { state, time, depth, queries } = shape;
  const [size, lastStep, noStep] = [int(CHUNK), int(CHUNK - 1), int(-1)];
  const chunk = indexOver(int(0), ceildiv(time.hi, size), state.domain, "chunk");
  const step = indexOver(int(0), size, [...state.domain, chunk], "step");
  const { equations: fades, between } = fading(shape, chunk, step);
  const at = (expr: Expr, position: Expr): Expr =>
    select(lt(position, time.hi), substitution([[time, position]])(expr), constant("f32", 0));

  const domain = state.domain.map((index) => (index === time ? chunk : index));
  const inChunk = (which: Expr): Expr[] => domain.map((index) => (index === chunk ? which : index));
  const narrow = narrowFloatOf([shape.key, shape.value]);
  const [gains, ends, before] = [
    scratchOver("gains", "f32", domain),
    scratchOver(state.tensor.name, "f32", domain),
    scratchOver("before", narrow ?? "f32", domain),
  ].map(({ tensor }) => tensor);
  const position = add(mul(chunk, size), step);
  const gain = reduce(
    "sum",
    step,
    bool(true),
    mul(mul(at(shape.key, position), between(chunk, step, lastStep)), at(shape.value, position)),
  );
  const earlier = load(ends, inChunk(sub(chunk, int(1))));
  const end = add(mul(between(chunk, noStep, lastStep), earlier), load(gains, domain));

  const [own, place] = [floordiv(time, size), mod(time, size)];
  const replace = rewriter(
    () => undefined,
    (expr) => {
      if (expr.kind === "load" && expr.tensor === state.tensor) return load(ends, inChunk(sub(chunk.hi, int(1))));
      const query = queries.get(expr);
      if (!query) return undefined;
      const source = indexOver(int(0), add(place, int(1)), [...state.domain, ...expr.free], "source");
      const from = add(mul(own, size), source);
      const score = labelled(reduce("sum", depth, bool(true), mul(query, at(shape.key, from))), { name: "score" });
      const within = reduce(
        "sum",
        source,
        bool(true),
        mul(mul(score, between(own, source, place)), at(shape.value, from)),
      );
      const across = reduce("sum", depth, bool(true), mul(query, load(before, inChunk(own))));
      return add(
        mul(between(own, noStep, place), labelled(across, { name: "across" })),
        labelled(within, { name: "within" }),
      );
    },
  );
  const split = (equation: Equation): Equation =>
    equation.kind === "assign" &&
    nodesOf([equation.value]).some((node) => node.kind === "load" && node.tensor === before)
      ? changeDomain(equation, (index, _, addIndex) =>
          index === time
            ? add(mul(addIndex(int(0), chunk.hi, "chunk"), size), addIndex(int(0), size, "step"))
            : undefined,
        )
      : equation;
  return [
    ...fades,
    definition(gains, domain, labelled(gain, { name: "gains" }), state.text),
    {
      kind: "sequence",
      times: [{ index: chunk, descending: false }],
      members: [definition(ends, domain, end, state.text)],
    },
    definition(before, domain, convert(earlier, before.dtype)),
    ...later.map((equation) => split(mapEquation(equation, replace))),
  ];
}

export const chunkRecurrences: Pass = (equations, context) => {
  let result = [...equations];
  for (let at = 0; at < result.length && context.target.kind === "gpu"; at++) {
    const sequence = result[at];
    const shape = sequence.kind === "sequence" ? shapeOf(sequence, result.slice(at + 1)) : undefined;
    if (!shape) continue;
    context.note(`The recurrence ${shape.state.tensor.name} is computed ${CHUNK} steps at a time, by matrix products.`);
    result = [...result.slice(0, at), ...inChunks(shape, result.slice(at + 1))];
  }
  return result;
};
