/**
 * Reads a definition: inlines it at its subscripts, or stores it first where inlining would cost a higher order.
 *
 *   y[i] = sum(z[i + r] for r in range(R))   stores z once, if z holds a reduction
 */

import { type Definition, forEachTerm, type ValueType } from "@einkorn/spec";
import { add, extreme, mul, sub } from "../expr/arithmetic.ts";
import { extentOf, hostRangeOf, type Range } from "../expr/bounds.ts";
import { load } from "../expr/convert.ts";
import {
  bool,
  type Expr,
  freeOf,
  hasHostRange,
  type Index,
  indexOver,
  int,
  isHost,
  memoised,
  newTensor,
  nodesOf,
} from "../expr/node.ts";
import { atomsOf, fromPolynomial, number, plus, polynomialOf } from "../expr/polynomial.ts";
import { provesAtMost } from "../expr/prove.ts";
import { definition, domainOf, type Equation } from "./equation.ts";
import {
  type Faults,
  faultIf,
  joinFaults,
  mapFaults,
  NO_FAULTS,
  outsideShape,
  type Result,
  safeRange,
} from "./faults.ts";
import { restartable } from "./nesting.ts";

/** A definition that is read at more different subscripts than this is stored. */
const MOST_INLINED_USES = 96;
const DEEPEST_SUBSCRIPT = 24;
const MOST_MESSAGES = 8;
/** Far beyond any size, so that an index over it is as good as unbounded. */
const FAR = 2n ** 40n;

export type Compute = (subscripts: readonly Expr[]) => Result;

/** Whether a definition has fewer axes than something that it reads, as the total of a row has. */
const narrows = memoised(({ indices, value }: Definition): boolean => {
  let widest = 0;
  forEachTerm(value, (term) => {
    if (term.kind === "read") widest = Math.max(widest, term.indices.length);
  });
  return indices.length < widest;
});

/**
 * A long chain of definitions is stored now and then, so that no kernel grows with the spec.
 * To store one that narrows seldom ends the chain, since its readers also read what it read.
 */
export function isLarge(statement: Definition, value: Expr): boolean {
  const room = narrows(statement) ? 1.5 : 1;
  return value.depth > 160 * room || value.loops > 8 * room;
}

/** What a definition gives at indices that nothing bounds. */
export function probe(statement: Definition, compute: Compute): { indices: Index[]; result: Result } {
  const indices: Index[] = [];
  for (const name of statement.indices) indices.push(indexOver(int(-FAR), int(FAR), indices, name));
  return { indices, result: compute(indices) };
}

export const isProbe = (subscripts: readonly Expr[]): boolean => freeOf(subscripts).some(({ hi }) => hi === int(FAR));

/** A value of which a probe learns nothing. */
export function opaque(name: string, dtype: ValueType, subscripts: readonly Expr[]): Expr {
  return load(newTensor({ name, role: "scratch", dtype, shape: subscripts.map(() => int(0)) }), subscripts);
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
  type Term = (typeof terms)[number];
  const precedes = (a: Term, b: Term): boolean =>
    provesAtMost(a.span, b.step) ||
    terms.some((next) => next.step === a.span && a.span !== a.step && precedes(next, b));
  return terms.some((a, at) => terms.slice(at + 1).some((b) => !precedes(a, b) && !precedes(b, a)));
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

const isInside = (subscript: Expr, { lo, hi }: Range): boolean =>
  provesAtMost(lo, subscript) && provesAtMost(subscript, hi, 1n);

/** A range for a subscript that many uses can share. One that is clamped or wrapped often stays in its index's own. */
function sharedRange(subscript: Expr): Range | undefined {
  const bent = atomsOf(polynomialOf(subscript)).some((atom) => atom.kind === "apply");
  const own = bent && subscript.free.find((index) => hasHostRange(index) && isInside(subscript, index));
  const range = own || hostRangeOf(subscript);
  return own || (range && widened(range));
}

/** So that what a long chain passes on stays small, faults past the first few share one message. */
function fewFaults(faults: Faults, name: string): Faults {
  if (faults.size <= MOST_MESSAGES) return faults;
  const message = `A subscript is out of range, or an integer is divided by zero, in what ${name} is computed from.`;
  const all = [...faults];
  return joinFaults(
    new Map(all.slice(0, MOST_MESSAGES / 2)),
    ...all.slice(MOST_MESSAGES / 2).map(([, failed]) => faultIf(failed, message)),
  );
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
    const large = !first || isLarge(this.statement, first.value);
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
      isInside(subscripts[axis], range) ||
      (ranges[axis] !== undefined &&
        provesAtMost(range.lo, ranges[axis].lo) &&
        provesAtMost(ranges[axis].hi, range.hi));
    const known = this.stored.find(({ box }) => box.every(holds));
    if (known) return known.read;

    this.valid ??=
      this.shape?.map((hi) => ({ lo: int(0), hi })) ?? validRanges(probe(this.statement, (at) => this.inline(at)));
    const { valid } = this;
    const closed = valid.every(({ lo, hi }) => lo && hi);
    // A probe asks only where the faults are, and must not cause a store over its own vast range.
    if (!closed && isProbe(subscripts)) return (at) => this.unknown(at);
    const box = ranges.map((range, axis) => {
      const used = large ? sharedRange(subscripts[axis]) : range;
      return { lo: valid[axis].lo ?? used?.lo, hi: valid[axis].hi ?? used?.hi };
    });
    if (!box.every((range): range is Range => range.lo !== undefined && range.hi !== undefined)) return undefined;
    const same = this.stored.find((each) =>
      each.box.every(({ lo, hi }, axis) => lo === box[axis].lo && hi === box[axis].hi),
    );
    const { read } = same ?? this.store(box);
    if (large && closed) this.everywhere = read;
    return read;
  }

  private unknown(subscripts: readonly Expr[]): Result {
    const { name, value } = this.statement;
    return { value: opaque(name, value.type, subscripts), faults: NO_FAULTS };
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
    const faults = fewFaults(whole.faults, name);
    const failures = new Map(
      [...faults].map(([message, failed]) => [message, isHost(failed) ? () => failed : keep(failed, `${name}_failed`)]),
    );
    const read: Compute = (subscripts) => {
      const at = subscripts.map((subscript, axis) => sub(subscript, box[axis].lo));
      const outside = faultIf(outsideShape(shape, at), `A subscript of ${name} is out of range.`);
      return {
        value: value(at),
        faults: joinFaults(
          outside,
          mapFaults(faults, (_, message) => failures.get(message)?.(at) ?? bool(false)),
        ),
      };
    };
    this.stored.push({ box, read });
    return { box, read };
  }
}
