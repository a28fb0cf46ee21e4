/** One call of an operator: the checks of its arguments, and the delivery of its results. */

import type { LaunchOptions, Loaded } from "@einkorn/backends";
import {
  ArgumentError,
  type Arguments,
  bindCall,
  checkOutputs,
  copyElements,
  isRowMajor,
  type Operator,
  type Spec,
  type Tensor,
} from "@einkorn/spec";

export interface CallArguments
  extends Pick<Arguments, "tensors">,
    Partial<Pick<Arguments, "params" | "lists">>,
    LaunchOptions {}

/** Gives the outputs and the inouts by name, the latter updated in place. */
export type Call = (input: CallArguments) => Promise<Record<string, Tensor>>;

/** The names and types of a call's arguments. */
function signatureOf(tensors: Arguments["tensors"], params: Arguments["params"]): string {
  let signature = "";
  for (const name in tensors) signature += `${name}:${tensors[name]?.dtype},`;
  for (const name in params) signature += `${name}=${typeof params[name]},`;
  return signature;
}

function where<Value>(
  table: Readonly<Record<string, Value>>,
  keep: (value: Value, name: string) => boolean,
): Record<string, Value> {
  return Object.fromEntries(Object.entries(table).filter(([name, value]) => keep(value, name)));
}

/** `load` is asked for the kernels only once a call has passed its checks. */
export function callerOf(spec: Spec, load: (operator: Operator) => Promise<Loaded>): Call {
  /** Operators in this process check their own arguments, so later calls of one signature go straight to them. */
  const checked = new Map<string, Loaded>();

  const checkAndCall: Call = async (input) => {
    if (!input?.tensors && !input?.lists)
      throw new ArgumentError("A call takes `{ tensors, params }`, each an object by name.");
    const { tensors = {}, lists, params = {}, background } = input;
    const bound = bindCall(spec, { tensors, lists, params });
    const supplied = where(input.outputs ?? {}, (output) => output !== undefined);
    checkOutputs(bound, tensors, supplied);
    const loaded = await load(bound.operator);
    if (loaded.prepare && !lists) checked.set(signatureOf(tensors, params), loaded);
    const results = await loaded.call(
      { tensors, lists, params: where(bound.params, (_value, name) => params[name] !== undefined) },
      { outputs: where(supplied, isRowMajor), background },
    );
    for (const [name, output] of Object.entries(supplied)) {
      if (results[name] !== output) copyElements(results[name], output);
    }
    return { ...results, ...supplied };
  };

  return (input) => {
    const { tensors, params = {} } = input ?? {};
    const known = tensors && !input.lists && checked.get(signatureOf(tensors, params));
    if (!known) return checkAndCall(input);
    // A refused call has changed nothing, and is made again for the message that every provider gives.
    return known.call({ tensors, params }, input).catch((error) => {
      if (error instanceof ArgumentError) return checkAndCall(input);
      throw error;
    });
  };
}
