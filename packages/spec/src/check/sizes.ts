/** Finds the size names, and the axis of an argument that binds each. */

import type { Report } from "../file/source.ts";
import type { SizeBinding } from "../operator.ts";
import { BOOLEANS, type Expression, forEachFreeName, type Name } from "../syntax/ast.ts";
import { suggestion } from "../wording.ts";
import { type Declarations, describeBadName, type TensorEntry } from "./declarations.ts";
import { CONSTANTS } from "./vocabulary.ts";

interface Affine {
  readonly name?: string;
  readonly scale: bigint;
  readonly offset: bigint;
}

function times({ name, scale, offset }: Affine, factor: bigint): Affine {
  return { name, scale: scale * factor, offset: offset * factor };
}

/** `node` as `scale * name + offset`, if it has that form. */
function affineForm(node: Expression): Affine | undefined {
  if (node.kind === "integer") return { scale: 0n, offset: node.value };
  if (node.kind === "name") return { name: node.name, scale: 1n, offset: 0n };
  if (node.kind === "unary" && (node.op === "-" || node.op === "+")) {
    const operand = affineForm(node.operand);
    return operand && times(operand, node.op === "-" ? -1n : 1n);
  }
  if (node.kind !== "binary") return undefined;
  const [left, right] = [affineForm(node.left), affineForm(node.right)];
  if (!left || !right || (left.name && right.name)) return undefined;
  if (node.op === "*") return left.name ? times(left, right.offset) : times(right, left.offset);
  if (node.op !== "+" && node.op !== "-") return undefined;
  const added = times(right, node.op === "-" ? -1n : 1n);
  return { name: left.name ?? added.name, scale: left.scale + added.scale, offset: left.offset + added.offset };
}

function isRequiredArgument({ declared }: TensorEntry): boolean {
  return !declared.optional && (declared.role === "input" || declared.role === "inout");
}

function checkStars(entries: readonly TensorEntry[], isSize: (name: string) => boolean, report: Report): void {
  const given = new Set(entries.filter(isRequiredArgument).map(({ declared }) => declared.star));
  for (const { declared, syntax } of entries) {
    const { star } = declared;
    if (star === undefined || (given.has(star) && isSize(star))) continue;
    report(syntax.shape[0].at, `\`*${star}\` must be a size name that is starred in a required input or inout.`);
  }
}

export function bindSizeNames(
  { tensors, params, spoiled }: Declarations,
  isDefined: (name: string) => boolean,
  report: Report,
): SizeBinding[] {
  const entries = [...tensors.values()];
  const isSize = (name: string): boolean => !(tensors.has(name) || params.has(name) || isDefined(name));
  const bindings = new Map<string, SizeBinding>();
  const isBare = ({ scale, offset }: Affine): boolean => scale === 1n && offset === 0n;
  for (const { declared, syntax } of entries.filter(isRequiredArgument)) {
    syntax.shape.forEach((size, axis) => {
      const form = affineForm(size);
      if (!form?.name || form.scale === 0n || !isSize(form.name) || describeBadName(form.name)) return;
      const earlier = bindings.get(form.name);
      if (earlier && (isBare(earlier) || !isBare(form))) return;
      bindings.set(form.name, { ...form, name: form.name, tensor: declared.name, axis });
    });
  }

  const checkBound = ({ name, at }: Name): void => {
    if (!isSize(name) || bindings.has(name) || spoiled.has(name) || BOOLEANS.has(name) || CONSTANTS.has(name)) return;
    spoiled.add(name);
    const remedy = `It must stand in a required input or inout, alone or as \`a * ${name} + b\`, or be a param.`;
    const hint = suggestion(name, [...bindings.keys(), ...params.keys()]);
    report(at, `No argument gives the size \`${name}\`.${hint} ${remedy}`);
  };
  for (const size of entries.flatMap(({ syntax }) => syntax.shape)) forEachFreeName(size, [], checkBound);
  const sound = entries.filter(({ declared }) => !spoiled.has(declared.star ?? ""));
  checkStars(sound, isSize, report);
  return [...bindings.values()];
}
