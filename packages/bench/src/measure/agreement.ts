/** Holds two sets of kernels for one operator against each other, at sizes where the evaluator would take too long. */

import {
  type Arguments,
  cloneTensor,
  DTYPES,
  elementCount,
  type Operator,
  type Spec,
  type Tensor,
} from "@einkorn/spec";
import { bytesOf } from "../inputs/views.ts";
import { compareTensors, toleranceFor } from "../verify/index.ts";

export type Outputs = Readonly<Record<string, Tensor>>;

/** Each of two kernels may be a whole tolerance from the truth, and on the other side of it. */
const BOTH_ROUND = 2;
/** In integers and 8-bit floats, ties and values on the edge of a rounding may fall either way. */
const TIE_SHARE = 1e-3;

/** The arguments, with copies of those that a call updates. */
export function fresh(operator: Operator, { tensors, params }: Arguments): Arguments {
  const inouts = operator.tensors.filter(({ role }) => role === "inout");
  return {
    params,
    tensors: { ...tensors, ...Object.fromEntries(inouts.map(({ name }) => [name, cloneTensor(tensors[name])])) },
  };
}

/** Names the first result that differs, and says how. */
export function disagreement(spec: Spec, operator: Operator, got: Outputs, want: Outputs): string | undefined {
  for (const [name, tensor] of Object.entries(got)) {
    const { dtype, shape } = tensor;
    if (tensor.data.length === elementCount(shape) && Buffer.compare(bytesOf(tensor), bytesOf(want[name])) === 0)
      continue;
    const { wrong, problem } = compareTensors(tensor, want[name], toleranceFor(spec, operator, name, BOTH_ROUND));
    const isCoarse = DTYPES[dtype].kind !== "float" || DTYPES[dtype].bytes === 1;
    if (wrong > (isCoarse ? TIE_SHARE * elementCount(shape) : 0)) return `${name}, which ${problem}`;
  }
  return undefined;
}
