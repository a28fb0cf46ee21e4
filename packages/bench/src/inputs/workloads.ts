/** The cases that an operator is timed on. */

import {
  convertScalar,
  type DType,
  type Operator,
  type Scalar,
  type Spec,
  type TypeBinding,
  type Workload,
} from "@einkorn/spec";
import { type Budget, type Case, describeSizes, drawParam } from "./case.ts";
import { Random } from "./random.ts";
import { checkedScope, type Params } from "./scope.ts";
import { freeNames, growSizes, pointOf, type Search, smallCase } from "./sizes.ts";

type Device = Workload["device"];

const USUAL_TYPE = { cpu: "f32", gpu: "bf16" } as const;

/** For an operator without workloads: past the caches, and some milliseconds of work at most. */
const DEFAULT_BUDGET: Record<Device, Budget> = {
  cpu: { elements: 2 ** 23, work: 2 ** 31, costing: "least" },
  gpu: { elements: 2 ** 27, work: 2 ** 38, costing: "least" },
};

const POWERS_OF_TWO = Array.from({ length: 25 }, (_, exponent) => 2 ** (exponent + 2));

/** The type that models use on this device for each variable that allows it, and else the variable's first. */
export function usualTypes(spec: Spec, device: Device): TypeBinding {
  const usual = USUAL_TYPE[device];
  return Object.fromEntries(
    Object.entries(spec.typeVariables).map(([name, types]) => [name, types.includes(usual) ? usual : types[0]]),
  );
}

function label(operator: Operator, values: Params): string {
  return [describeSizes(values), ...Object.values(operator.types)].join(" ").trim();
}

/** `types` overrides the workload's own. */
export function declaredCase(spec: Spec, workload: Workload, types: TypeBinding): Case {
  const operator = spec.bind({ ...usualTypes(spec, workload.device), ...workload.types, ...types });
  const samplers = new Map([...spec.samplers, ...workload.samplers]);
  const { sizes } = workload;
  const params: Record<string, Scalar> = {};
  for (const { name, dtype, fallback } of operator.params) {
    const sampler = (fallback ? workload.samplers : samplers).get(name);
    if (Object.hasOwn(workload.params, name)) params[name] = convertScalar(dtype, workload.params[name]);
    else if (sampler) params[name] = drawParam({ operator, sizes, params }, name, dtype, sampler, 0);
  }
  const name = workload.name ?? label(operator, { ...sizes, ...params });
  return { ...checkedScope(operator, sizes, params), name, samplers, callees: spec.callees };
}

function defaultCase(spec: Spec, device: Device, types: TypeBinding): Case {
  const operator = spec.bind({ ...usualTypes(spec, device), ...types });
  const search: Search = { spec, operator, params: {}, drawsDefaults: false, seed: 0, pinned: [] };
  const random = new Random(spec.name);
  const names = freeNames(search);
  const growth = { names, ladder: POWERS_OF_TWO, budget: DEFAULT_BUDGET[device], random };
  const grown = growSizes(search, smallCase(search, random), growth);
  return { ...grown, name: label(operator, pointOf(search, grown)) };
}

/**
 * The spec's workloads for this class of device, or one large case where it has none.
 * Each type variable that allows `dtype` takes it.
 */
export function workloadsFor(spec: Spec, device: Device, dtype?: DType): Case[] {
  const types = Object.fromEntries(
    Object.entries(spec.typeVariables).flatMap(([name, allowed]) =>
      dtype && allowed.includes(dtype) ? [[name, dtype]] : [],
    ),
  );
  const declared = spec.workloads.filter((workload) => workload.device === device);
  if (declared.length === 0) return [defaultCase(spec, device, types)];
  return declared.map((workload) => declaredCase(spec, workload, types));
}
