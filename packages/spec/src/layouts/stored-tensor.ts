/** A tensor with a storage layout: where each element lies, in the terms of one operator. */

import { fieldsOf, printSize, type Size, type Storage, same } from "@einkorn/layout";
import { apply, literal, select } from "../check/promotion.ts";
import type { TensorDeclaration, Term } from "../operator.ts";
import { compare, modulo, over, plus, productOf, reshapedSubscripts, times, whole } from "./integers.ts";

/** A tensor's entry under `layouts`, for any binding of the types. */
export interface Laid {
  readonly storage: Storage;
  /** The shape that the statements see. */
  readonly shape: readonly Size[];
}

const isPlain = ({ steps }: Storage["axes"][number]): boolean => steps.length === 1 && steps[0].stride === 1;

export class StoredTensor {
  /** The tensor that a caller passes or gets. */
  readonly declaration: TensorDeclaration;

  constructor(
    readonly logical: TensorDeclaration,
    private readonly laid: Laid,
    private readonly term: (size: Size) => Term,
  ) {
    const { axes } = laid.storage;
    const shape = axes.map((axis) =>
      isPlain(axis) ? term(axis.size) : apply("max", "i64", term(axis.size), whole(0)),
    );
    this.declaration = { ...logical, shape, shapeText: axes.map(({ size }) => printSize(size, " ")) };
  }

  private isPadded(mode: number): boolean {
    return !same(this.laid.storage.modes[mode], this.laid.shape[mode]);
  }

  /** A swizzle is its own inverse. The bits below its field stay a term of their own, so runs of them stay contiguous. */
  private swizzled(subscripts: readonly Term[]): Term[] {
    const { swizzle, count } = this.laid.storage.swizzle ?? {};
    if (!swizzle || !count) return [...subscripts];
    const sizes = this.declaration.shape.slice(-count);
    const [position] = reshapedSubscripts(subscripts.slice(-count), sizes, [productOf(sizes)]);
    const { changed, read } = fieldsOf(swizzle);
    const [low, span] = [whole(2 ** changed), whole(2 ** swizzle.bits)];
    const field = (bit: number): Term => modulo(over(position, whole(2 ** bit)), span);
    const upper = plus(
      times(over(position, times(low, span)), span),
      modulo(apply("bitxor", "i64", field(changed), field(read)), span),
    );
    const moved = plus(times(upper, low), modulo(position, low));
    return [...subscripts.slice(0, -count), ...reshapedSubscripts([moved], [productOf(sizes)], sizes)];
  }

  /** The stored subscripts of an element. They are out of range just where the given ones are. */
  subscripts(given: readonly Term[]): Term[] {
    const { axes } = this.laid.storage;
    const [first, ...rest] = this.swizzled(
      axes.map(({ steps }) =>
        steps.reduce((total, { digit, stride }) => {
          const above = over(given[digit.mode], this.term(digit.below));
          return plus(total, times(digit.isLast ? above : modulo(above, this.term(digit.size)), this.term(stride)));
        }, whole(0)),
      ),
    );
    const unswizzled = axes.slice(0, axes.length - (this.laid.storage.swizzle?.count ?? 0));
    const shows = (mode: number): boolean =>
      !this.isPadded(mode) &&
      unswizzled.some((axis) => isPlain(axis) && axis.steps[0].digit.mode === mode && axis.steps[0].digit.isLast);
    const tests = given.flatMap((subscript, mode) =>
      shows(mode) ? [] : [compare("le", whole(0), subscript), compare("lt", subscript, this.logical.shape[mode])],
    );
    if (tests.length === 0) return [first, ...rest];
    return [
      select(
        tests.reduce((all, test) => select(all, test, literal(false))),
        first,
        whole(-1),
      ),
      ...rest,
    ];
  }

  /** The element at stored subscripts, if each stored place holds exactly one. */
  elementAt(stored: readonly Term[]): Term[] | undefined {
    const { axes } = this.laid.storage;
    if (!axes.every(isPlain) || this.laid.shape.some((_, mode) => this.isPadded(mode))) return undefined;
    const places = this.swizzled(stored);
    return this.laid.shape.map((_, mode) =>
      axes.reduce(
        (total, { steps: [{ digit }] }, axis) =>
          digit.mode === mode ? plus(total, times(places[axis], this.term(digit.below))) : total,
        whole(0),
      ),
    );
  }
}
