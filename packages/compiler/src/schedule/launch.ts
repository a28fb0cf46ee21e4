import { assignsOf, type Equation } from "../equations/equation.ts";
import { lowerKernel } from "../lower/kernel.ts";
import type { ScheduleContext } from "./context.ts";
import { withTileList } from "./ragged.ts";
import type { Schedule } from "./schedule.ts";

/** Adds to the plan the kernel that runs the equations under a schedule. */
export function launch(equations: readonly Equation[], schedule: Schedule, context: ScheduleContext): void {
  const { host, target, determinism } = context;
  const listed = withTileList(determinism?.schedule(equations, schedule, context) ?? schedule, context);
  const stored = [...new Set(assignsOf(equations).map((each) => each.tensor.name))];
  const name = host.names.fresh(stored.length > 0 ? `compute_${stored.slice(0, 2).join("_")}` : "check");
  const kernel = lowerKernel(name, equations, listed, { host, padded: target.kind === "gpu" });
  host.add({ kind: "launch", kernel: determinism?.kernel(kernel) ?? kernel });
}
