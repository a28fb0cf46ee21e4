/** What lets a package tune itself: a module between an operator's function and its kernels, and the search. */

import { flagsOf } from "@einkorn/compiler";
import type { Unit } from "../provider.ts";
import { pythonLiteral, pythonString, pythonTuple } from "./names.ts";
import { kernelModuleName } from "./operator-module.ts";
import { torchType } from "./output-layouts.ts";

/** Each module's name in the package, and the file that it is made from. */
export const TUNING_MODULES = {
  _tuning: "package/_tuning",
  _search: "package/_search",
  _trials: "package/_trials",
  _timing: "worker/einkorn_timing",
  _cpu_timing: "worker/einkorn_cpu_timing",
};

/** The unit as its callers see it, without the tuning param. */
export function asCalled(unit: Unit): Unit {
  const spec = unit.tuning?.plain;
  return spec
    ? { ...unit, spec, plans: unit.plans.map((plan) => ({ ...plan, operator: spec.bind(plan.operator.types) })) }
    : unit;
}

/** The values of the template tunable.py.hbs. */
export function describeTunable(unit: Unit, onGpu: boolean): object {
  const { spec, plans } = asCalled(unit);
  const [{ operator }] = plans;
  const passed = spec.tensors.filter(({ role }) => role === "input" || role === "inout");
  const variables = Object.keys(spec.typeVariables);
  const sizes = operator.sizes.map(({ tensor, axis }) => {
    const at = passed.findIndex(({ name }) => name === tensor);
    const { shapeText, star } = passed[at];
    return `(${at}, ${axis - shapeText.length}, ${pythonLiteral(star !== undefined && axis === 0)})`;
  });
  const flags = flagsOf(operator).map((flag) => {
    const fallback = flag.fallback?.kind === "literal" ? pythonLiteral(flag.fallback.value) : "None";
    return `(${operator.params.indexOf(flag)}, ${fallback})`;
  });
  return {
    name: pythonString(spec.name),
    kernels: kernelModuleName(spec),
    device: onGpu ? "gpu" : "cpu",
    variants: unit.tuning?.variants.map(({ key, knobs }, at) => ({
      key,
      knobs: pythonTuple(knobs.map(pythonString)),
      types: pythonTuple(
        variables.map((name) => pythonString(torchType(plans[at].operator.types[name]).replace("torch.", ""))),
      ),
    })),
    typedBy: pythonTuple(
      variables.map((name) => String(passed.findIndex(({ type, optional }) => type === name && !optional))),
    ),
    sizes: pythonTuple(sizes),
    flags: pythonTuple(flags),
    inouts: pythonTuple(passed.flatMap(({ role }, at) => (role === "inout" ? String(at) : []))),
  };
}
