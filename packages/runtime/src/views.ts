/** Views over buffers, from Node. */

import { existsSync } from "node:fs";
import { type Analysis, analyseView, bindParams, indexOffsets, isInBounds, shapeOf, stridesOf } from "@einkorn/layout";
import {
  ArgumentError,
  EinkornError,
  parseViewFile,
  RunError,
  readSpecText,
  suggestion,
  type Tensor,
  type ViewFile,
  viewsIn,
} from "@einkorn/spec";

type Params = Readonly<Record<string, number>>;

interface Store<Element> {
  readonly length: number;
  [at: number]: Element;
}

/** A view whose params have values. */
export interface BoundView {
  readonly length: number;
  /** Missing where one loop's range depends on another. */
  readonly shape?: readonly number[];
  offsetAt(position: number): number;
  analyse(): Analysis;
  /** Reads a typed array, or an array, in place. */
  over<Data extends Store<unknown>>(data: Data): ViewOver<Data>;
}

export interface ViewOver<Data extends Store<unknown>> extends Iterable<Data[number]> {
  readonly length: number;
  at(position: number): Data[number];
  /** A copy in the view's order, in a new array of the same kind. */
  materialize(): Data;
  /** Where the view is linear, the fields of a `Tensor` that reads it with no copy. */
  readonly strided?: Pick<Tensor, "shape" | "strides" | "offset"> & { readonly data: Data };
}

/** A file of DTL or Affine, or the name of a view that ships. */
export function findView(name: string): ViewFile {
  const file = existsSync(name) ? name : viewsIn().get(name);
  if (file) return parseViewFile(readSpecText(file), file);
  const names = [...viewsIn().keys()];
  throw new EinkornError(
    `There is no file or built-in view \`${name}\`.${suggestion(name, names, `These ship: ${names.join(", ")}.`)}`,
  );
}

function bindView({ view: open, source }: ViewFile, params: Params): BoundView {
  const view = source.locating(() => bindParams(open, params));
  const { length, at } = source.locating(() => indexOffsets(view));
  const [shape, strided] = [shapeOf(view), stridesOf(view)];
  const offsetAt = (position: number): number => {
    if (Number.isInteger(position) && position >= 0 && position < length) return source.locating(() => at(position));
    throw new ArgumentError(`The view has ${length} elements, and none at ${position}.`);
  };
  const analyse = (): Analysis => source.locating(() => analyseView(view));
  const over = <Data extends Store<unknown>>(data: Data): ViewOver<Data> => {
    const analysis = strided && analyse();
    if (analysis?.range && !isInBounds(analysis, data.length)) {
      throw new ArgumentError(
        `The view reaches offsets ${analysis.range.least} to ${analysis.range.most}, and the buffer has ${data.length} elements.`,
      );
    }
    const read = (position: number): Data[number] => {
      const offset = offsetAt(position);
      if (offset >= 0 && offset < data.length) return data[offset];
      throw new RunError(
        `Element ${position} of the view is at offset ${offset}, and the buffer has ${data.length} elements.`,
      );
    };
    return {
      length,
      at: read,
      strided: shape && strided && { shape, ...strided, data },
      *[Symbol.iterator]() {
        for (let position = 0; position < length; position++) yield read(position);
      },
      materialize() {
        const copy = Buffer.isBuffer(data)
          ? (Buffer.alloc(length) as unknown as Data)
          : new (data.constructor as new (length: number) => Data)(length);
        for (let position = 0; position < length; position++) copy[position] = read(position);
        return copy;
      },
    };
  };
  return { length, shape, offsetAt, analyse, over };
}

export const loadView = (name: string, params: Params = {}): BoundView => bindView(findView(name), params);
export const parseView = (text: string, params: Params = {}): BoundView =>
  bindView(parseViewFile(text, "<view>"), params);
