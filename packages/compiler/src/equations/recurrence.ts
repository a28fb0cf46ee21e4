/**
 * Turns definitions that refer to each other into a sequence of stores.
 *
 *   before[t] = h[t - 1] if t > 0 else 0        in order of t up:
 *   h[t] = a[t] * before[t] + x[t]        →        h[t] = a[t] * h[t - 1?] + x[t]
 *
 * Only the members that the cycle needs are stored. The rest are inlined into them.
 */

import type { Definition, Recurrence } from "@einkorn/spec";
import { add, max, min, sub } from "../expr/arithmetic.ts";
import { extentOf, hostRangeOf, type Range } from "../expr/bounds.ts";
import { load } from "../expr/convert.ts";
import { and, not, select } from "../expr/logic.ts";
import { bool, type Expr, type Index, indexOver, int, labelled, newTensor, type Tensor } from "../expr/node.ts";
import { provesAtMost } from "../expr/prove.ts";
import { isProbe } from "./definitions.ts";
import { type Assign, definition, domainOf, type Equation } from "./equation.ts";
import { faultIf, faultsWhere, joinFaults, outsideShape, type Result } from "./faults.ts";
import { restartable } from "./nesting.ts";
import { Boxes, knownPart, type Member, type Read } from "./recurrence-box.ts";
import { keptMembers } from "./recurrence-members.ts";

/** How far before its first step a recurrence is tried to keep base cases. */
const GROWTHS = [0, 1, 2, 3];

export interface RecurrenceContext {
  readonly definitions: ReadonlyMap<string, Definition>;
  /** Translates a member's statement, with reads of members going to `read`. */
  compute(
    name: string,
    subscripts: readonly Expr[],
    read: (name: string, subscripts: readonly Expr[]) => Result,
  ): Result;
  shapeOf(name: string): readonly Expr[] | undefined;
  /** Memory of the widened type that a declared member should be computed in. */
  homeOf(name: string): Tensor | undefined;
  emit(equation: Equation): void;
}

interface Stored {
  readonly box: readonly Range[];
  readonly tensor: Tensor;
  /** For an undeclared member, whether each element met each fault. */
  readonly failures: ReadonlyMap<string, Tensor>;
}

type Layout = ReadonlyMap<string, Stored>;

interface Built {
  readonly layout: Layout;
  readonly read: Read;
  /** What a probe asked for may be vast, so no other read takes it for being large enough. */
  readonly probed: boolean;
}

const placeIn = (box: readonly Range[], subscripts: readonly Expr[]): Expr[] =>
  subscripts.map((subscript, axis) => sub(subscript, box[axis].lo));

export class RecurrenceReader {
  private readonly kept: Recurrence["members"];
  private readonly members: readonly Member[];
  private readonly built: Built[] = [];
  /** What serves the reads of a member over a box. */
  private readonly chosen = new Map<string, Built>();

  constructor(
    private readonly recurrence: Recurrence,
    private readonly context: RecurrenceContext,
  ) {
    this.kept = keptMembers(recurrence, context);
    this.members = this.kept.map(({ name, steps }) => ({
      statement: this.statement(name),
      steps,
      shape: context.shapeOf(name),
      compute: (subscripts, read) => context.compute(name, subscripts, this.reader(read)),
    }));
  }

  private statement(name: string): Definition {
    return this.context.definitions.get(name) as Definition;
  }

  /** Reads members through `stored`, and inlines those that are not kept. */
  private reader(
    stored: (name: string, subscripts: readonly Expr[]) => Result,
  ): (name: string, subscripts: readonly Expr[]) => Result {
    const known = new Map<string, Result>();
    const read = (name: string, subscripts: readonly Expr[]): Result => {
      if (this.kept.some((member) => member.name === name)) return stored(name, subscripts);
      const key = `${name} ${subscripts.map((subscript) => subscript.id)}`;
      if (!known.has(key)) known.set(key, this.context.compute(name, subscripts, read));
      return known.get(key) as Result;
    };
    return read;
  }

  private outsideMessage(name: string): string {
    const remedy = this.context.shapeOf(name) ? "" : ` If it is not, give ${name} a shape under locals.`;
    return `A subscript of ${name} is out of range.${remedy}`;
  }

  private readerOf(layout: Layout): (name: string, subscripts: readonly Expr[]) => Result {
    return this.reader((name, subscripts) => {
      const { box, tensor, failures } = layout.get(name) as Stored;
      const at = placeIn(box, subscripts);
      const inherited = [...failures].map(([message, failed]) => faultIf(load(failed, at), message));
      return {
        value: load(tensor, at),
        faults: joinFaults(faultIf(outsideShape(tensor.shape, at), this.outsideMessage(name)), ...inherited),
      };
    });
  }

  /** A member's value, unrounded. */
  readonly read = this.reader((name, subscripts) => {
    const used = subscripts.map((subscript) => hostRangeOf(subscript) ?? knownPart(subscript));
    const holds = (range: Range, axis: number): boolean =>
      used[axis] !== undefined && provesAtMost(range.lo, used[axis].lo) && provesAtMost(used[axis].hi, range.hi);
    const key = `${name} ${used.map((range) => [range?.lo.id, range?.hi.id])}`;
    const serves = ({ layout, probed }: Built): boolean =>
      Boolean(this.context.shapeOf(name) || (!probed && layout.get(name)?.box.every(holds)));
    if (!this.chosen.has(key))
      restartable(() => this.chosen.set(key, this.built.find(serves) ?? this.build(name, used, isProbe(subscripts))));
    const { layout, read } = this.chosen.get(key) as Built;
    const stored = read(name, subscripts);
    if (this.context.shapeOf(name) || subscripts.every(hostRangeOf)) return stored;
    // Data may point outside the box, at a base case that needs no memory.
    const { box, tensor } = layout.get(name) as Stored;
    const outside = outsideShape(tensor.shape, placeIn(box, subscripts));
    const stepped = this.context.compute(name, subscripts, read);
    return {
      value: select(outside, stepped.value, stored.value),
      faults: joinFaults(faultsWhere(outside, stepped.faults), faultsWhere(not(outside), stored.faults)),
    };
  });

  tensorOf(name: string): Tensor {
    return ((this.built[0] ?? this.build(name, [])).layout.get(name) as Stored).tensor;
  }

  private layOut(boxes: Boxes, growth: number, messages: readonly string[]): Layout {
    return new Map(
      this.members.map((member) => {
        const [{ name }, box] = [member.statement, boxes.boxOf(member, growth)];
        const shape = box.map(extentOf);
        const tensor =
          this.context.homeOf(name) ??
          newTensor({ name, role: "scratch", dtype: this.statement(name).value.type, shape });
        const failed = (): Tensor => newTensor({ name: `${name}_failed`, role: "scratch", dtype: "bool", shape });
        return [
          name,
          {
            box,
            tensor,
            failures: new Map(this.context.shapeOf(name) ? [] : messages.map((message) => [message, failed()])),
          },
        ];
      }),
    );
  }

  /** Each kept member's store, with the faults that it can meet. */
  private stores(layout: Layout): { times: Index[]; stores: { name: string; assign: Assign; result: Result }[] } {
    const read = this.readerOf(layout);
    const spans = this.recurrence.directions.map((_, loop) => {
      const ranges = this.kept.flatMap(({ name, steps }) => {
        const step = steps.find((each) => each.loop === loop);
        if (!step) return [];
        const { lo, hi } = (layout.get(name) as Stored).box[step.axis];
        return { lo: add(lo, int(step.offset)), hi: add(hi, int(step.offset)) };
      });
      return { lo: ranges.map((range) => range.lo).reduce(min), hi: ranges.map((range) => range.hi).reduce(max) };
    });
    // A member is inside the loops whose indices it has, so it must not take that of another for an axis of its own.
    const uneven = this.kept.some(({ steps }) => steps.length < spans.length);
    const times: Index[] = uneven ? domainOf(spans.map(extentOf)) : [];
    const stores = this.kept.map(({ name, steps }) => {
      const { box, tensor } = layout.get(name) as Stored;
      const { indices, text } = this.statement(name);
      const domain: Index[] = [];
      const subscripts = box.map((range, axis) => {
        const step = steps.find((each) => each.axis === axis);
        const extent = extentOf(step ? spans[step.loop] : range);
        const index = (step && times[step.loop]) ?? indexOver(int(0), extent, [...domain, ...times]);
        domain.push(labelled(index, { name: indices[axis] }));
        if (!step) return add(index, range.lo);
        times[step.loop] = index;
        return add(index, sub(spans[step.loop].lo, int(step.offset)));
      });
      const at = placeIn(box, subscripts);
      const result = this.context.compute(name, subscripts, read);
      return {
        name,
        result,
        assign: {
          ...definition(tensor, domain, result.value, text),
          indices: at,
          guard: not(outsideShape(tensor.shape, at)),
        },
      };
    });
    return { times, stores };
  }

  private build(reader: string, used: readonly (Range | undefined)[], probed = false): Built {
    const member = this.members.find(({ statement }) => statement.name === reader) as Member;
    const boxes = new Boxes(this.members, this.recurrence.directions, member, used);
    const messagesAt = (growth: number): string[] => [
      ...new Set(this.stores(this.layOut(boxes, growth, [])).stores.flatMap(({ result }) => [...result.faults.keys()])),
    ];
    const strays = this.members.flatMap(({ statement, shape }) => (shape ? [] : this.outsideMessage(statement.name)));
    const holds = (growth: number): boolean => !messagesAt(growth).some((message) => strays.includes(message));
    const proved = strays.length === 0 ? 0 : boxes.bounded ? GROWTHS.find(holds) : undefined;
    if (proved === undefined) boxes.close();
    const growth = proved ?? 0;

    const layout = this.layOut(boxes, growth, strays.length === 0 ? [] : messagesAt(growth));
    const boxesOf = (each: Layout): string =>
      [...each.values()].flatMap(({ box }) => box.flatMap(({ lo, hi }) => [lo.id, hi.id])).join();
    const same = this.built.find((each) => boxesOf(each.layout) === boxesOf(layout));
    if (same) return same;
    const { times, stores } = this.stores(layout);
    const members = stores.flatMap(({ name, assign, result }) => [
      assign,
      ...[...(layout.get(name) as Stored).failures].map(([message, tensor]) => ({
        ...assign,
        tensor,
        value: result.faults.get(message) ?? bool(false),
      })),
    ]);
    const order = times.map((index, loop) => ({ index, descending: this.recurrence.directions[loop] === "down" }));
    this.context.emit({ kind: "sequence", times: order, members });
    for (const { assign, result } of stores.filter(({ name }) => this.context.shapeOf(name))) {
      for (const [message, failed] of result.faults) {
        this.context.emit({ kind: "check", domain: assign.domain, failed: and(assign.guard, failed), message });
      }
    }
    this.built.push({ layout, read: this.readerOf(layout), probed });
    return this.built[this.built.length - 1];
  }
}
