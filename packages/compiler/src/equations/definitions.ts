/**
 * Reads a definition: inlines it at its subscripts, or stores it first where inlining would cost a higher order.
 *
 *   y[i] = sum(z[i + r] for r in range(R))   stores z once, if z holds a reduction
 */

import type { Definition, ValueType } from "@einkorn/spec";
import { add, extreme, mul, sub } from "../expr/arithmetic.ts";
import { extentOf, hostRangeOf, type Range } from "../expr/bounds.ts";
import { load } from "../expr/convert.ts";
import { bool, type Expr, freeOf, type Index, indexOver, int, newTensor, nodesOf } from "../expr/node.ts";
import { fromPolynomial, number, plus, polynomialOf } from "../expr/polynomial.ts";
import { provesAtMost } from "../expr/prove.ts";
import { definition, domainOf, type Equation } from "./equation.ts";
import { faultIf, joinFaults, mapFaults, outsideShape, type Result, safeRange } from "./faults.ts";
import { restartable } from "./nesting.ts";

/** A definition that is read at more different subscripts than this is stored. */
const MOST_INLINED_USES = 96;
const DEEPEST_SUBSCRIPT = 24;
/** Far beyond any size, so that an index over it is as good as unbounded. */
const FAR = 2n ** 40n;

export type Compute = (subscripts: readonly Expr[]) => Result;

/** A long chain of definitions is stored now and then, so that no kernel grows with the spec. */
export const isLarge = (value: Expr): boolean => value.depth > 160 || value.loops > 8;

/** What a definition gives at indices that nothing bounds. */
export function probe(statement: Definition, compute: Compute): { indices: Index[]; result: Result } {
  const indices: Index[] = [];
  for (const name of statement.indices) indices.push(indexOver(int(-FAR), int(FAR), indices, name));
  return { indices, result: compute(indices) };
}

/** For each axis, the ends past which a definition is sure to fault. */
export function validRanges({ indices, result }: ReturnType<typeof probe>): Partial<Range>[] {
  return indices.map((index) => {
    const { lo, hi } = safeRange(index, result.faults).range;
    const near = (end: Expr, far: Expr): Expr | undefined => (end === far ? undefined : (withoutFar(end, far) ?? end));
    return { lo: near(lo, index.lo), hi: near(hi, index.hi) };
  });
}

export function withoutFar(end: Expr, far: Expr): Expr | undefined {
  if (end.kind !== "apply" || (end.op !== "min" && end.op !== "max")) return undefined;
  if (end.args.includes(far)) return end.args.find((arg) => arg !== far);
  const args = end.args.map((arg) => withoutFar(arg, far) ?? arg);
  return args.every((arg, at) => arg === end.args[at]) ? undefined : extreme(end.op, args[0], args[1]);
}

/** Whether a subscript takes one value at many points of its indices, as `i + r` does and `8 * i + r` need not. */
function overlaps(subscript: Expr): boolean {
  const terms = polynomialOf(subscript).flatMap(({ coefficient, atoms }) => {
    const index = atoms.find((atom) => atom.kind === "index");
    const step = fromPolynomial([
      { coefficient: coefficient < 0n ? -coefficient : coefficient, atoms: atoms.filter((atom) => atom !== index) },
    ]);
    return index ? [{ step, span: mul(step, sub(index.hi, index.lo)) }] : [];
  });
  return terms.some((a, at) =>
    terms.slice(at + 1).some((b) => !provesAtMost(a.span, b.step) && !provesAtMost(b.span, a.step)),
  );
}

function repeatsWork(value: Expr, subscripts: readonly Expr[]): boolean {
  const spread = subscripts.filter(
    (each) => overlaps(each) || (each.readsData && freeOf(subscripts).length > subscripts.length),
  );
  if (spread.length === 0 || !value.heavy) return false;
  const reductions = nodesOf([value], (expr) => expr.heavy).filter((expr) => expr.kind === "reduce");
  return spread.some((subscript) =>
    reductions.some((each) => subscript.free.every((index) => each.free.includes(index))),
  );
}

/** The range with its constant offsets rounded outward, so that many shifted uses share it. */
function widened({ lo, hi }: Range): Range {
  const outward = (end: Expr, sign: bigint): Expr => {
    const terms = polynomialOf(end);
    const offset = terms.find((term) => term.atoms.length === 0)?.coefficient ?? 0n;
    return fromPolynomial(
      plus(
        terms.filter((term) => term.atoms.length > 0),
        number(sign * ((sign * offset) / 64n + 1n) * 64n),
      ),
    );
  };
  return { lo: outward(lo, -1n), hi: outward(hi, 1n) };
}

export class DefinitionReader {
  private readonly inlined = new Map<string, Result>();
  private readonly stored: { box: readonly Range[]; read: Compute }[] = [];
  private valid?: Partial<Range>[];
  /** Reads memory that holds every element that does not fault. */
  private everywhere?: Compute;

  constructor(
    private readonly statement: Definition,
    private readonly compute: Compute,
    private readonly emit: (equation: Equation) => void,
    private readonly alwaysStore: boolean,
    /** Its shape, if it is declared. */
    private readonly shape?: readonly Expr[],
  ) {}

  inline(subscripts: readonly Expr[]): Result {
    const key = subscripts.map((subscript) => subscript.id).join();
    if (!this.inlined.has(key)) restartable(() => this.inlined.set(key, this.compute(subscripts)));
    return this.inlined.get(key) as Result;
  }

  read(subscripts: readonly Expr[]): Result {
    if (this.everywhere) return this.everywhere(subscripts);
    const crowded = this.inlined.size >= MOST_INLINED_USES || subscripts.some((each) => each.depth > DEEPEST_SUBSCRIPT);
    const first = crowded ? undefined : this.inline(subscripts);
    const large = !first || isLarge(first.value);
    const computesFloats = first?.value.kind !== "load" && first?.value.readsData && first.value.type !== "i64";
    if (!large && !(this.alwaysStore && computesFloats) && !repeatsWork(first.value, subscripts)) return first;
    const stored = this.storedFor(subscripts, large);
    if (!stored) return this.inline(subscripts);
    return large ? stored(subscripts) : { value: stored(subscripts).value, faults: first.faults };
  }

  /** Reads memory that holds the definition at these subscripts, if anything bounds them. */
  private storedFor(subscripts: readonly Expr[], large: boolean): Compute | undefined {
    const ranges = subscripts.map(hostRangeOf);
    const holds = (range: Range, axis: number): boolean =>
      ranges[axis] !== undefined && provesAtMost(range.lo, ranges[axis].lo) && provesAtMost(ranges[axis].hi, range.hi);
    const known = this.stored.find(({ box }) => box.every(holds));
    if (known) return known.read;

    this.valid ??=
      this.shape?.map((hi) => ({ lo: int(0), hi })) ?? validRanges(probe(this.statement, (at) => this.inline(at)));
    const { valid } = this;
    const box = ranges.map((range, axis) => {
      const used = range && large ? widened(range) : range;
      return { lo: valid[axis].lo ?? used?.lo, hi: valid[axis].hi ?? used?.hi };
    });
    if (!box.every((range): range is Range => range.lo !== undefined && range.hi !== undefined)) return undefined;
    const same = this.stored.find((each) =>
      each.box.every(({ lo, hi }, axis) => lo === box[axis].lo && hi === box[axis].hi),
    );
    const { read } = same ?? this.store(box);
    if (large && valid.every(({ lo, hi }) => lo && hi)) this.everywhere = read;
    return read;
  }

  private store(box: readonly Range[]): { box: readonly Range[]; read: Compute } {
    const { name, indices, text } = this.statement;
    const shape = box.map(extentOf);
    const domain = domainOf(shape, indices);
    const whole = this.inline(domain.map((index, axis) => add(index, box[axis].lo)));
    const keep = (value: Expr, as: string): ((at: readonly Expr[]) => Expr) => {
      const tensor = newTensor({ name: as, role: "scratch", dtype: value.type satisfies ValueType, shape });
      this.emit(definition(tensor, domain, value, text));
      return (at) => load(tensor, at);
    };
    const value = keep(whole.value, name);
    const failures = new Map([...whole.faults].map(([message, failed]) => [message, keep(failed, `${name}_failed`)]));
    const read: Compute = (subscripts) => {
      const at = subscripts.map((subscript, axis) => sub(subscript, box[axis].lo));
      const outside = faultIf(outsideShape(shape, at), `A subscript of ${name} is out of range.`);
      return {
        value: value(at),
        faults: joinFaults(
          outside,
          mapFaults(whole.faults, (_, message) => failures.get(message)?.(at) ?? bool(false)),
        ),
      };
    };
    this.stored.push({ box, read });
    return { box, read };
  }
}
