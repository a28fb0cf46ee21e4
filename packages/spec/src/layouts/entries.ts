/** Reads and checks the key `layouts`. */

import {
  asAnyLayout,
  asSize,
  atomOf,
  evaluateLayout,
  LayoutError,
  named,
  namesIn,
  type Size,
  same,
  storageOf,
} from "@einkorn/layout";
import type { SpecDocument } from "../file/document.ts";
import { LIMITS } from "../limits.ts";
import type { Operator, Quoted, TensorDeclaration, Term } from "../operator.ts";
import { inoutOf } from "../updates.ts";
import { suggestion } from "../wording.ts";
import type { Laid } from "./stored-tensor.ts";

export const LIST = "list";

export interface LayoutEntry extends Laid {
  readonly name: string;
  readonly quoted: Quoted;
}

/** A size that the algebra cannot read, such as `2 ** N`, is a name to it. */
function sizeOfText(text: string): Size {
  try {
    return asSize(evaluateLayout(`0 + ${text}`));
  } catch (error) {
    if (error instanceof LayoutError) return named(`(${text})`);
    throw error;
  }
}

/** What each name in a layout may stand for. */
export function integerNames(
  { sizes, params, definitions, tensors }: Operator,
  isScalar: (name: string) => boolean,
): Map<string, Term> {
  const type = "i64";
  const scalars = [...definitions.values()].filter(({ name, value }) => isScalar(name) && value.type === type);
  return new Map<string, Term>([
    ...tensors.flatMap(({ shape, shapeText }) =>
      shape.map((size, axis): [string, Term] => [`(${shapeText[axis]})`, size]),
    ),
    ...sizes.map(({ name }): [string, Term] => [name, { kind: "size", type, name }]),
    ...params
      .filter(({ dtype }) => /^[iu]/.test(dtype))
      .map(({ name }): [string, Term] => [name, { kind: "param", type, name }]),
    ...scalars.map(({ name }): [string, Term] => [name, { kind: "read", type, name, indices: [], updated: false }]),
  ]);
}

function readLayout(text: string, tensor: TensorDeclaration, names: ReadonlyMap<string, Term>): Laid {
  const shape = tensor.shapeText.map(sizeOfText);
  const storage = storageOf(asAnyLayout(evaluateLayout(text)), shape);
  const { axes, modes } = storage;
  const used = [...modes, ...axes.flatMap(({ size, steps }) => [size, ...steps.map(({ digit }) => digit.size)])];
  const unknown = used.flatMap(namesIn).find((name) => !names.has(name));
  if (unknown) {
    const start = Math.max(0, text.search(new RegExp(`\\b${unknown}\\b`)));
    const hint = suggestion(
      unknown,
      [...names.keys()].filter((name) => !name.startsWith("(")),
    );
    throw new LayoutError(`\`${unknown}\` is no size, integer param or scalar made of those.${hint}`, {
      start,
      end: start + unknown.length,
    });
  }
  if (axes.length < 1 || axes.length > LIMITS.rank)
    throw new LayoutError(`A stored tensor has from 1 to ${LIMITS.rank} axes, and this has ${axes.length}.`);
  const short = modes.findIndex(
    (size, mode) => typeof size === "number" && typeof shape[mode] === "number" && size < shape[mode],
  );
  if (short >= 0)
    throw new LayoutError(`Mode ${short} holds ${modes[short]} elements, and that axis has ${shape[short]}.`);
  if (tensor.star && (atomOf(axes[0].size)?.text !== tensor.star || axes[0].steps[0].digit.mode !== 0)) {
    throw new LayoutError(`\`*${tensor.star}\` must stay whole, as the first stored axis.`);
  }
  const aliases = axes.some(({ steps }) =>
    steps.some(
      ({ digit, stride }, at) =>
        digit.size !== 1 &&
        (stride === 0 || steps.slice(0, at).some((other) => other.digit.size !== 1 && same(other.stride, stride))),
    ),
  );
  if (aliases && tensor.role !== "input")
    throw new LayoutError("This layout puts two elements in one place, so it suits only an input.");
  return { storage, shape };
}

/** The tensors that have a layout, and those that may be lists. */
export function readLayouts(
  document: SpecDocument,
  operator: Operator,
  names: ReadonlyMap<string, Term>,
): { laid: LayoutEntry[]; lists: string[] } {
  const { source, data } = document;
  const outer = operator.tensors.filter(({ role }) => role !== "local");
  const found: { laid: LayoutEntry[]; lists: string[] } = { laid: [], lists: [] };
  for (const [name, text] of Object.entries(data.layouts ?? {})) {
    const at = document.keyAt("layouts", name);
    const tensor = outer.find((each) => each.name === name);
    try {
      if (!tensor) {
        source.report(
          at,
          `\`${name}\` is not an input, inout or output of this operator.${suggestion(
            name,
            outer.map((each) => each.name),
          )}`,
        );
      } else if (text.trim() === LIST) {
        if (tensor.role === "output" || tensor.fallback !== undefined || tensor.shape.length === 0)
          throw new LayoutError("Only a required input or inout, with at least one axis, can be a list.");
        found.lists.push(name);
      } else {
        if (operator.calls.some((call) => inoutOf(call, name)))
          throw new LayoutError(`A call updates \`${name}\`. Give the layout to the operator that is called.`);
        const quoted = { text: `${name}: ${text.trim().replace(/\s+/g, " ")}`, place: source.place(at.start) };
        found.laid.push({ name, quoted, ...readLayout(text, tensor, names) });
      }
    } catch (error) {
      if (!(error instanceof LayoutError)) throw error;
      const { start, end } = error.at ?? { start: 0, end: text.length };
      source.report(document.snippet("layouts", name).span(Math.min(start, text.length), end), error.message);
    }
  }
  source.stopOnFaults();
  return found;
}
