/** Arguments that are lists of tensors, which join along their first axis. */

import { ArgumentError } from "../errors.ts";
import type { DeclaredTensor } from "../spec.ts";
import {
  type Arguments,
  allocateTensor,
  copyElements,
  elementCount,
  isRowMajor,
  rowMajorStrides,
  type Tensor,
} from "../tensor.ts";
import { checkView } from "./memory.ts";

type Formal = Pick<DeclaredTensor, "name" | "star" | "shapeText" | "list">;
type Lists = NonNullable<Arguments["lists"]>;

const leadingAxes = ({ shapeText }: Formal, { shape }: Tensor): readonly number[] =>
  shape.slice(0, shape.length - shapeText.length + 1);

function joinedShape(formal: Formal, items: readonly Tensor[]): number[] {
  const { name, star, shapeText } = formal;
  if (!Array.isArray(items) || items.length === 0)
    throw new ArgumentError(`The list \`${name}\` must be an array of at least one tensor.`);
  const lastAxes = (item: Tensor): readonly number[] => item.shape.slice(leadingAxes(formal, item).length);
  for (const [at, item] of items.entries()) {
    const refuse = (fault: string): never => {
      throw new ArgumentError(
        `\`${name}[${at}]\` ${fault}. The list is declared as [${star ? "*" : ""}${shapeText.join(", ")}].`,
      );
    };
    checkView(`${name}[${at}]`, item);
    const extra = item.shape.length - shapeText.length + 1;
    if (extra < 0 || (extra > 0 && !star)) refuse("has the wrong number of axes");
    if (item.dtype !== items[0].dtype) refuse("must have the type of the first item");
    if (lastAxes(item).join() !== lastAxes(items[0]).join()) refuse("must have the last axes of the first item");
    if (!isRowMajor(item) && elementCount(item.shape) > 0)
      refuse("must be contiguous, since a list is used where it lies");
  }
  return [items.reduce((rows, item) => rows + elementCount(leadingAxes(formal, item)), 0), ...lastAxes(items[0])];
}

/** Checks the lists, and gives for each a tensor of the joined type and shape that holds none of its data. */
export function outlineLists(
  formals: readonly Formal[],
  tensors: Arguments["tensors"],
  lists: Lists,
): Record<string, Tensor> {
  const outlines = Object.entries(lists).map(([name, items]): [string, Tensor] => {
    const formal = formals.find((each) => each.name === name);
    if (!formal?.list)
      throw new ArgumentError(`\`${name}\` cannot be a list. The spec says which can, under \`layouts\`.`);
    if (Object.hasOwn(tensors, name)) throw new ArgumentError(`\`${name}\` is given both as a tensor and as a list.`);
    const shape = joinedShape(formal, items);
    const [first, ...others] = formals.filter(
      (each) => each.list && each.star && each.star === formal.star && (lists[each.name] || tensors[each.name]),
    );
    const axesOf = (each: Formal): string =>
      [lists[each.name] ?? tensors[each.name]]
        .flat()
        .map((item) => `[${item?.shape && leadingAxes(each, item)}]`)
        .join();
    const unlike = others.find((each) => axesOf(each) !== axesOf(first));
    if (unlike)
      throw new ArgumentError(
        `\`${unlike.name}\` must have as many items as \`${first.name}\`, each with the same leading axes.`,
      );
    return [name, { ...allocateTensor(items[0].dtype, []), shape, strides: shape.map(() => 0) }];
  });
  return Object.fromEntries(outlines);
}

/** Each item's part of a row-major tensor of the joined shape. */
export function partsOf(whole: Tensor, items: readonly Tensor[]): Tensor[] {
  let offset = whole.offset;
  return items.map(({ shape }) => {
    offset += elementCount(shape);
    return { ...whole, shape, strides: rowMajorStrides(shape), offset: offset - elementCount(shape) };
  });
}

export function joinItems(shape: readonly number[], items: readonly Tensor[]): Tensor {
  const whole = allocateTensor(items[0].dtype, shape);
  for (const [at, part] of partsOf(whole, items).entries()) copyElements(items[at], part);
  return whole;
}
