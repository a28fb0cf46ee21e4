/**
 * Finds an order for definitions that refer to each other.
 *
 * A level picks one index of each member as its time, and offsets under which no read looks ahead. Reads that always
 * look back are then settled. Each cycle among the rest gets a level of its own inside, knowing that its times are equal.
 */

import { type Component, components } from "../graph.ts";
import type { Definition, Operator, Recurrence } from "../operator.ts";
import type { Span } from "../syntax/ast.ts";
import { forEachTerm } from "../terms.ts";
import { quoted } from "../wording.ts";
import { Facts, forEachRead, ownClauses, tensorNamed } from "./facts.ts";
import { type Bound, constant, equal, type Formula, type Linear, plus, scaled, upperBound } from "./linear.ts";
import { isPlaceholder } from "./promotion.ts";
import type { Scope } from "./scope.ts";
import type { DefinitionStatement } from "./statements.ts";

/** Member `from` reads member `to`. */
interface Read {
  readonly from: number;
  readonly to: number;
  readonly indices: readonly Linear[];
  readonly subscripts: readonly Linear[];
  readonly facts: readonly Formula[];
  readonly isGuarded: boolean;
  readonly at?: Span;
}

interface Level {
  /** 1 where time runs up, and -1 where it runs down. */
  readonly sign: bigint;
  /** By the member's number. Only those that the level holds count. */
  readonly axes: readonly number[];
  readonly offsets: readonly bigint[];
}

/** A member and the levels around it, outermost first. */
interface Placed {
  readonly member: number;
  readonly levels: readonly Level[];
}

function collectReads(operator: Operator, members: readonly Definition[], scope: Scope): Read[] {
  const numbers = new Map(members.map(({ name }, number) => [name, number]));
  const reads: Read[] = [];
  members.forEach((member, from) => {
    const own = ownClauses(operator, member);
    forEachRead(member.value, own, (read, around) => {
      const to = numbers.get(read.name);
      if (to === undefined || (tensorNamed(operator, read.name)?.role === "inout" && !read.updated)) return;
      const facts = new Facts(operator, around);
      const indices = member.indices.map((name, axis) =>
        own[axis] ? facts.ranges[axis].index : facts.freeIndex(name),
      );
      const subscripts = read.indices.map((subscript) => facts.value(subscript));
      if (upperBound(constant(0n), facts.all) === -Infinity) return;
      reads.push({
        from,
        to,
        indices,
        subscripts,
        facts: facts.all,
        isGuarded: around.length > 0,
        at: scope.spans.get(read),
      });
    });
  });
  return reads;
}

class OrderSearch {
  private readonly ranks: readonly number[];
  private readonly bounds = new WeakMap<Read, Map<string, Bound>>();
  private budget: number;

  constructor(ranks: readonly number[], reads: number) {
    this.ranks = ranks;
    this.budget = 2000 + 100 * reads;
  }

  /** Members and their cycles, each after those that it reads. */
  groups(reads: readonly Read[], members: Iterable<number> = this.ranks.keys()): Component<number>[] {
    const targets = new Map<number, number[]>([...members].map((member) => [member, []]));
    for (const { from, to } of reads) targets.get(from)?.push(to);
    return components(targets.keys(), (member) => targets.get(member) ?? []);
  }

  /** The members of a cycle in the order that they run, inside `levels` and at most `room` further ones. */
  search(
    members: readonly number[],
    reads: readonly Read[],
    levels: readonly Level[],
    room: number,
  ): Placed[] | undefined {
    if (room === 0) return undefined;
    const touching = new Map(members.map((member): [number, Read[]] => [member, []]));
    for (const read of reads) touching.get(Math.max(read.from, read.to))?.push(read);
    for (const sign of [1n, -1n]) {
      for (const axes of this.chooseAxes(touching, levels, sign)) {
        const offsets = this.findOffsets(reads, axes, sign);
        const level = offsets && { sign, axes: [...axes], offsets };
        const unsettled = level && this.unsettled(reads, level);
        const found = unsettled && this.within(members, unsettled, [...levels, level], room - 1);
        if (found) return found;
      }
    }
    return undefined;
  }

  /** The order at one time of the innermost of `levels`. */
  private within(
    members: readonly number[],
    reads: readonly Read[],
    levels: readonly Level[],
    room: number,
  ): Placed[] | undefined {
    const placed: Placed[] = [];
    for (const { nodes, cyclic } of this.groups(reads, members)) {
      const cycle = new Set(nodes.toSorted((a, b) => a - b));
      const own = (): Read[] => reads.filter(({ from, to }) => cycle.has(from) && cycle.has(to));
      const found = cyclic ? this.search([...cycle], own(), levels, room) : [{ member: nodes[0], levels }];
      if (!found) return undefined;
      placed.push(...found);
    }
    return placed;
  }

  /** How far, at most, `read` looks ahead in the direction `sign`. */
  private reach(read: Read, axes: readonly number[], sign: bigint): Bound {
    const known = this.bounds.get(read) ?? new Map<string, Bound>();
    const key = `${axes[read.from]} ${axes[read.to]} ${sign}`;
    const ahead = (): Linear => scaled(plus(read.subscripts[axes[read.to]], read.indices[axes[read.from]], -1n), sign);
    const bound = known.get(key) ?? upperBound(ahead(), read.facts);
    this.bounds.set(read, known.set(key, bound));
    return bound;
  }

  /** Each choice of an unused axis for every member under which no read looks ahead without bound. */
  private *chooseAxes(
    touching: ReadonlyMap<number, readonly Read[]>,
    levels: readonly Level[],
    sign: bigint,
  ): Generator<number[]> {
    const entries = [...touching];
    const axes = this.ranks.map(() => -1);
    for (let at = 0; at >= 0 && this.budget-- > 0; ) {
      const [member, reads] = entries[at];
      if (++axes[member] >= this.ranks[member]) {
        axes[member] = -1;
        at--;
      } else if (levels.some((level) => level.axes[member] === axes[member])) continue;
      else if (reads.some((read) => this.reach(read, axes, sign) === Infinity)) continue;
      else if (at === entries.length - 1) yield axes;
      else at++;
    }
  }

  /** The least delays under which no read looks ahead, as longest paths. A cycle that looks ahead has none. */
  private findOffsets(reads: readonly Read[], axes: readonly number[], sign: bigint): bigint[] | undefined {
    const delays = this.ranks.map(() => 0n);
    const reaches = reads.map((read) => this.reach(read, axes, sign));
    for (let round = 0; round <= this.ranks.length; round++) {
      let changed = false;
      reads.forEach(({ from, to }, number) => {
        const reach = reaches[number];
        if (typeof reach !== "bigint" || delays[from] >= delays[to] + reach) return;
        delays[from] = delays[to] + reach;
        changed = true;
      });
      if (!changed) return delays.map((delay) => delay * sign);
    }
    this.budget -= reads.length;
    return undefined;
  }

  /** The reads that may be of the same time. A level at which every read always is of the same time is of no use. */
  private unsettled(reads: readonly Read[], { sign, axes, offsets }: Level): Read[] | undefined {
    const slack = ({ from, to }: Read): bigint => sign * (offsets[from] - offsets[to]);
    const tight = reads.filter((read) => this.reach(read, axes, sign) === slack(read));
    const isExact = (read: Read): boolean => this.reach(read, axes, -sign) === -slack(read);
    const isIdle = tight.length === reads.length && tight.every(isExact);
    if (isIdle && this.groups(reads).some(({ cyclic }) => cyclic)) return undefined;
    this.budget -= tight.length;
    return tight.flatMap((read) => {
      const { from, to, indices, subscripts } = read;
      const sameTime = equal(plus(indices[axes[from]], constant(offsets[from] - offsets[to])), subscripts[axes[to]]);
      const facts = [...read.facts, sameTime];
      return upperBound(constant(0n), facts) === -Infinity ? [] : [{ ...read, facts }];
    });
  }
}

function hasPlaceholder({ value }: Definition): boolean {
  let found = false;
  forEachTerm(value, (term) => {
    found ||= isPlaceholder(term);
  });
  return found;
}

/** Reports a cycle that does not step, or that cannot stop. */
export function orderRecurrence(
  operator: Operator,
  statements: readonly DefinitionStatement[],
  scope: Scope,
): Recurrence | undefined {
  const members = statements.flatMap(({ target }) => operator.definitions.get(target.name) ?? []);
  if (members.some(hasPlaceholder)) return undefined;
  const reads = collectReads(operator, members, scope);
  const ranks = members.map(({ indices }) => indices.length);
  const search = new OrderSearch(ranks, reads.length);
  const refuse = (among: readonly Read[], message: string): undefined => {
    const [first] = among.flatMap(({ at }) => at ?? []).sort((a, b) => a.start - b.start);
    const names = statements.toSorted((a, b) => a.at.start - b.at.start).map(({ target }) => target.name);
    const shown = names.length > 4 ? `${quoted(names.slice(0, 3))}, with ${names.length - 3} more,` : quoted(names);
    scope.refuse(
      first ?? statements[0].at,
      `${shown} ${names.length === 1 ? "refers to itself" : "refer to each other"}${message}`,
    );
    return undefined;
  };

  for (let room = 1; room <= Math.max(...ranks); room++) {
    const found = search.search([...ranks.keys()], reads, [], room);
    if (!found) continue;
    const unguarded = reads.filter(({ isGuarded }) => !isGuarded);
    if (search.groups(unguarded).some(({ cyclic }) => cyclic)) {
      return refuse(unguarded, " with no first step. Guard the read, as in `h[t - 1] if t > 0 else 0`.");
    }
    const loops = [...new Set(found.flatMap(({ levels }) => levels))];
    return {
      directions: loops.map(({ sign }) => (sign > 0n ? "up" : "down")),
      members: found.map(({ member, levels }) => ({
        name: members[member].name,
        steps: levels.map((level) => ({
          loop: loops.indexOf(level),
          axis: level.axes[member],
          offset: level.offsets[member],
        })),
      })),
    };
  }
  return refuse(
    reads,
    ", and the cycle does not step. Every way round it must move one index strictly down or strictly up, " +
      "as ranges and guards show: `h[t - 1] if t > 0 else 0`.",
  );
}
