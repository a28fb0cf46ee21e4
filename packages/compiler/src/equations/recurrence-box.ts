/** Finds where an undeclared recurrence has to be computed: from what it reads, what it tests and where it is read. */

import type { Definition, Recurrence } from "@einkorn/spec";
import { add, max, min, mul, sub } from "../expr/arithmetic.ts";
import { boundOf, extentOf, hostRangeOf, type Range, solve } from "../expr/bounds.ts";
import { le, not } from "../expr/logic.ts";
import { type Expr, type Index, indexOver, int, isHost, isOp, nodesOf } from "../expr/node.ts";
import { opaque, probe, validRanges, withoutFar } from "./definitions.ts";
import { NO_FAULTS, type Result } from "./faults.ts";
import { refusal } from "./refusal.ts";

/** The places where a definition's tests of an index, and of the subscripts that it makes from it, change their answer. */
function edgesOf(index: Index, roots: readonly Expr[]): Expr[] {
  const tests = nodesOf(roots).flatMap((expr) => {
    if (expr.kind !== "apply" || expr.free.length !== 1 || expr.free[0] !== index || expr.readsData) return [];
    if (isOp(expr, "eq") || isOp(expr, "ne"))
      return [le(expr.args[0], expr.args[1]), not(le(expr.args[1], expr.args[0]))];
    return isOp(expr, "lt") || isOp(expr, "le") ? [expr] : [];
  });
  return tests.flatMap((test) => {
    const { lo, hi } = solve(test, index);
    return [
      lo === index.lo ? [] : (withoutFar(lo, index.lo) ?? lo),
      hi === index.hi ? [] : (withoutFar(hi, index.hi) ?? hi),
    ].flat();
  });
}

/** For a subscript that the host can bound on one side alone, the values between 0 and that bound. */
export function knownPart(subscript: Expr): Range | undefined {
  const varies = (part: Expr): boolean => !isHost(part);
  const end = boundOf(subscript, "most", varies) ?? boundOf(subscript, "least", varies);
  return end && { lo: min(end, int(0)), hi: add(max(end, int(0)), int(1)) };
}

export type Read = (name: string, subscripts: readonly Expr[]) => Result;

/** A member that is stored. */
export interface Member {
  readonly statement: Definition;
  readonly steps: Recurrence["members"][0]["steps"];
  /** Its shape, if it is declared. */
  readonly shape?: readonly Expr[];
  /** Its value, with reads of stored members going to `read`. */
  compute(subscripts: readonly Expr[], read: Read): Result;
}

interface Axis {
  /** The ends past which the definition is sure to fault. */
  readonly valid: Partial<Range>;
  readonly edges: readonly Expr[];
  /** For an axis that steps, the side on which the steps start. */
  readonly start?: "lo" | "hi";
  /** Where it is known to be read. */
  used?: Range;
}

function boundsOf({ valid, edges, start, used }: Axis): Partial<Range> {
  const lows = used && start === "hi" ? [used.lo] : [int(0), ...(used ? [used.lo] : [])];
  const highs = used && start === "lo" ? [used.hi] : [...edges, ...(used ? [used.hi] : [])];
  return { lo: valid.lo ?? lows.reduce(min), hi: valid.hi ?? (highs.length > 0 ? highs.reduce(max) : undefined) };
}

const isRange = (range: Partial<Range>): range is Range => range.lo !== undefined && range.hi !== undefined;

/** The boxes of a recurrence's members. A box that is too large is still right, since faults are stored with values. */
export class Boxes {
  private readonly axes = new Map<Member, Axis[]>();

  /** `used` is where something outside the recurrence reads the member `reader`. */
  constructor(
    private readonly members: readonly Member[],
    directions: Recurrence["directions"],
    reader: Member,
    used: readonly (Range | undefined)[],
  ) {
    for (const member of members) {
      const { statement, steps, shape } = member;
      const probed = shape ? undefined : probe(statement, (at) => this.readsOf(member, at).result);
      const roots = probed ? [probed.result.value, ...probed.result.faults.values()] : [];
      const valid = probed ? validRanges(probed) : (shape as Expr[]).map((hi) => ({ lo: int(0), hi }));
      const axes = valid.map((range, axis): Axis => {
        const step = steps.find((each) => each.axis === axis);
        const common = { valid: range, edges: probed ? edgesOf(probed.indices[axis], roots) : [] };
        if (!step) return { ...common, used: valid.length === used.length ? used[axis] : undefined };
        const alike = reader.steps.find(({ loop }) => loop === step.loop);
        return { ...common, start: directions[step.loop] === "up" ? "lo" : "hi", used: alike && used[alike.axis] };
      });
      this.axes.set(member, axes);
    }
  }

  private axesOf(member: Member): Axis[] {
    return this.axes.get(member) as Axis[];
  }

  private readsOf(member: Member, at: readonly Expr[]): { result: Result; reads: [Member, readonly Expr[]][] } {
    const reads: [Member, readonly Expr[]][] = [];
    const result = member.compute(at, (name, subscripts) => {
      const other = this.members.find(({ statement }) => statement.name === name) as Member;
      reads.push([other, subscripts]);
      return { value: opaque(name, other.statement.value.type, subscripts), faults: NO_FAULTS };
    });
    return { result, reads };
  }

  get bounded(): boolean {
    return [...this.axes.values()].flat().map(boundsOf).every(isRange);
  }

  /** A member's box, with `growth` more room for base cases on the side where the steps start. */
  boxOf(member: Member, growth: number): Range[] {
    return this.axesOf(member).map((axis, at) => {
      const [range, { start }] = [boundsOf(axis), axis];
      const { name, indices, place } = member.statement;
      if (!isRange(range))
        throw refusal(
          place,
          `Nothing bounds the index ${indices[at]} of the recurrence ${name}. Give ${name} a shape under locals.`,
        );
      if (!start || axis.valid[start]) return range;
      return { ...range, [start]: add(range[start], int(start === "lo" ? -growth : growth)) };
    });
  }

  /** Takes in what the boxes so far read, whatever guards it. Only with `starts` does that go before the first step. */
  private follow(starts: boolean): void {
    const reads = this.members.flatMap((member) => {
      const box = this.axesOf(member).map(boundsOf);
      if (!box.every(isRange)) return [];
      const domain: Index[] = [];
      for (const { lo, hi } of box) domain.push(indexOver(lo, hi, domain));
      return this.readsOf(member, domain).reads;
    });
    for (const [member, subscripts] of reads) {
      for (const [at, axis] of this.axesOf(member).entries()) {
        const read = hostRangeOf(subscripts[at]);
        if (!read) continue;
        const before = axis.used ?? read;
        const hull = { lo: min(before.lo, read.lo), hi: max(before.hi, read.hi) };
        axis.used = axis.start && !starts ? { ...hull, [axis.start]: before[axis.start] } : hull;
      }
    }
  }

  /**
   * Widens the boxes to hold what they read of each other.
   * A side that moves by the same amount each time, as a stencil's does, moves that far for every step.
   */
  close(): void {
    const all = [...this.axes.values()].flat();
    const rounds = Math.min(this.members.length, 4);
    const history = [0, 1, 2].map((pass) => {
      for (let round = 0; round < rounds; round++) this.follow(pass === 0);
      return all.map(({ used }) => used);
    });
    if (!this.bounded) return;
    const steps = this.members.map((member) => extentOf(this.boxOf(member, 0)[member.steps[0].axis])).reduce(max);
    for (const [at, axis] of all.entries()) {
      const [first, second, third] = history.map((each) => each[at]);
      if (!first || !second || !third) continue;
      const reach = (side: "lo" | "hi"): Expr => {
        const pace = sub(third[side], second[side]);
        return pace === sub(second[side], first[side]) ? add(third[side], mul(pace, steps)) : third[side];
      };
      axis.used = { lo: reach("lo"), hi: reach("hi") };
    }
  }
}
