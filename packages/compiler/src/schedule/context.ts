import type { Equation } from "../equations/equation.ts";
import type { Expr } from "../expr/node.ts";
import type { PassContext } from "../passes/pass.ts";
import type { Host } from "../plan/host.ts";
import type { Determinism } from "./deterministic.ts";
import type { BlockPolicy } from "./policy.ts";
import type { Patches } from "./schedule.ts";

export interface ScheduleContext extends PassContext {
  readonly host: Host;
  readonly policy: BlockPolicy;
  /** Present in the deterministic mode. */
  readonly determinism?: Determinism;
  /** The numbers of parts that reductions were split into. A reduction over so many merges those parts. */
  readonly partCounts: Set<Expr>;
  /** `false` where reductions may not be split further, and a count where a split has been chosen already. */
  readonly split?: false | Expr;
  /** Whether to use the matrix unit, where that has been chosen already. */
  readonly products?: boolean;
  /** How the rows of a product were merged, where its tiles must keep to that. */
  readonly patches?: Patches;
  /** Whether equations over different domains may share a kernel. */
  readonly nests: boolean;
  /** Schedules the equations that a group was rewritten into. */
  schedule(equations: readonly Equation[], context: ScheduleContext): void;
}
