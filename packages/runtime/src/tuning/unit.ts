import type { Unit } from "@einkorn/backends";
import { type Target, withTuningParam } from "@einkorn/compiler";
import { derive, type ScheduleOptions } from "../derive.ts";

/** The unit with plans whose knobs each call may set, for a package that tunes itself. */
export async function tunableUnit(
  unit: Unit,
  provider: string,
  target: Target,
  options: ScheduleOptions,
): Promise<Unit> {
  const spec = withTuningParam(unit.spec);
  const derived = await Promise.all(
    spec.bindings().map((types) => derive(spec.bind(types), provider, target, { ...options, tunable: true })),
  );
  const variants = derived.map(({ key = "", knobs }) => ({ key, knobs }));
  return { ...unit, spec, plans: derived.map(({ plan }) => plan), tuning: { plain: unit.spec, variants } };
}
