/** One call of an operator, described in full except for the random values of its tensors. */

import {
  ArgumentError,
  type Arguments,
  convertScalar,
  type DType,
  elementCount,
  type Operator,
  type Sampler,
  type Scalar,
  type Tensor,
} from "@einkorn/spec";
import { type Draw, drawOf, drawTensor, drawValues, obstacle } from "./draws.ts";
import { argumentDraws, type Sampling } from "./infer.ts";
import { Random } from "./random.ts";
import { flatShape, type Scope } from "./scope.ts";
import { type Costing, estimateWork } from "./work.ts";

/** Its `params` are complete. */
export interface Case extends Scope, Sampling {
  readonly name: string;
}

export function describeSizes(values: Readonly<Record<string, Scalar>>): string {
  const shown = (value: Scalar): Scalar =>
    typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value;
  return Object.entries(values)
    .map(([name, value]) => `${name}=${shown(value)}`)
    .join(" ");
}

function requireDrawable(operator: Operator, name: string, draw: Draw, shape: readonly number[]): void {
  const reason = obstacle(draw, shape);
  if (reason === undefined) return;
  throw new ArgumentError(
    `Cannot draw \`${name}\` of ${operator.name}: ${reason}. Choose other sizes, or change its entry in \`samplers\`.`,
  );
}

export function drawParam(scope: Scope, name: string, dtype: DType, sampler: Sampler, seed: number): Scalar {
  const draw = drawOf(scope, sampler, []);
  requireDrawable(scope.operator, name, draw, []);
  return convertScalar(dtype, drawValues(draw, 1, 1, new Random(seed, name))[0]);
}

export interface Footprint {
  /** Of all declared tensors together. */
  readonly elements: number;
  /** A rough count of the evaluator's steps. */
  readonly work: number;
}

export interface Budget extends Footprint {
  readonly costing?: Costing;
}

export function footprint(chosen: Case, costing: Costing = "written"): Footprint {
  const ceilings = argumentDraws(chosen, chosen).map(([{ name }, { columns }]): [string, number] => [
    name,
    columns.reduce((highest, values) => Math.max(highest, ...values), 0),
  ]);
  return {
    elements: chosen.operator.tensors.reduce((total, tensor) => total + elementCount(flatShape(chosen, tensor)), 0),
    work: estimateWork(chosen, costing, new Map(ceilings)),
  };
}

/** Row-major arguments, with every optional input given and one axis for each starred size. */
export function sampleArguments(chosen: Case, seed = 0): Arguments {
  const tensors = argumentDraws(chosen, chosen).map(([declared, draw]): [string, Tensor] => {
    const shape = flatShape(chosen, declared);
    requireDrawable(chosen.operator, declared.name, draw, shape);
    return [declared.name, drawTensor(draw, declared.dtype, shape, new Random(seed, declared.name))];
  });
  return { tensors: Object.fromEntries(tensors), params: chosen.params };
}
