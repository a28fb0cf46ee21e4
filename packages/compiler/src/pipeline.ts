/** The way from a typed operator to a plan. */

import { EinkornError, type Operator } from "@einkorn/spec";
import { type Equation, exprsOf, verifyEquations } from "./equations/equation.ts";
import { inline } from "./equations/inline.ts";
import { printEquations } from "./equations/print.ts";
import { bindSignature, type Signature } from "./equations/signature.ts";
import { and } from "./expr/logic.ts";
import { bool, type Expr, isConstant, isHost, isOp, nodesOf, withFreshNodes } from "./expr/node.ts";
import { chunkRecurrences } from "./passes/chunk-recurrences.ts";
import { dropUnused } from "./passes/drop-unused.ts";
import { factorSums } from "./passes/factor-sums.ts";
import { fillGaps } from "./passes/fill-gaps.ts";
import { foldScales } from "./passes/fold-scales.ts";
import { gatherScatters } from "./passes/gather-scatters.ts";
import { groupRows } from "./passes/group-rows.ts";
import { invertScatters } from "./passes/invert-scatters.ts";
import { mergeAxes } from "./passes/merge-axes.ts";
import { numberKeys } from "./passes/number-keys.ts";
import { orderScatters } from "./passes/order-scatters.ts";
import { orderWindows } from "./passes/order-windows.ts";
import { packPositions } from "./passes/pack-positions.ts";
import type { Pass, PassContext } from "./passes/pass.ts";
import { rescaleSums } from "./passes/rescale-sums.ts";
import { runOverTaps } from "./passes/run-over-taps.ts";
import { runningReductions } from "./passes/running-reductions.ts";
import { scatterByKey } from "./passes/scatter-by-key.ts";
import { shareReductions } from "./passes/share-reductions.ts";
import { splitDomains, splitReductions } from "./passes/split-indices.ts";
import { splitLists } from "./passes/split-lists.ts";
import { splitPhases } from "./passes/split-phases.ts";
import { splitTerms } from "./passes/split-terms.ts";
import { stepsOutermost } from "./passes/steps-outermost.ts";
import { storeOrders } from "./passes/store-orders.ts";
import { storeWindows } from "./passes/store-windows.ts";
import { writeOutComponents } from "./passes/write-out-components.ts";
import { Host } from "./plan/host.ts";
import { narrowOnly } from "./plan/narrow-only.ts";
import type { Plan, Step } from "./plan/plan.ts";
import { printKernels, printSteps } from "./plan/print.ts";
import { verifyPlan } from "./plan/verify.ts";
import { cpuBlocks } from "./schedule/cpu-blocks.ts";
import { asTileMachine, cpuTileBlocks } from "./schedule/cpu-tile-blocks.ts";
import { Determinism } from "./schedule/deterministic.ts";
import { scheduleEquations } from "./schedule/equations.ts";
import { gpuBlocks } from "./schedule/gpu-blocks.ts";
import type { BlockPolicy } from "./schedule/policy.ts";
import { scratchpadBlocks } from "./schedule/scratchpad-blocks.ts";
import type { Target } from "./target/target.ts";
import { Knobs } from "./tuning/knobs.ts";
import type { Tuning } from "./tuning/settings.ts";

/** The equation passes, in order. One that is not `needed` only gains speed. */
const PASSES: readonly { name: string; pass: Pass; needed?: true }[] = [
  { name: "drop-unused", pass: dropUnused, needed: true },
  { name: "number-keys", pass: numberKeys },
  { name: "scatter-by-key", pass: scatterByKey },
  { name: "gather-scatters", pass: gatherScatters },
  { name: "invert-scatters", pass: invertScatters },
  { name: "group-rows", pass: groupRows },
  { name: "order-scatters", pass: orderScatters, needed: true },
  { name: "store-orders", pass: storeOrders, needed: true },
  { name: "fill-gaps", pass: fillGaps },
  { name: "pack-positions", pass: packPositions },
  { name: "run-over-taps", pass: runOverTaps },
  { name: "split-phases", pass: splitPhases },
  { name: "split-domains", pass: splitDomains },
  { name: "write-out-components", pass: writeOutComponents },
  { name: "split-terms", pass: splitTerms },
  { name: "order-windows", pass: orderWindows },
  { name: "store-windows", pass: (equations, context) => orderWindows(storeWindows(equations, context), context) },
  { name: "fold-scales", pass: foldScales },
  { name: "factor-sums", pass: factorSums },
  { name: "rescale-sums", pass: rescaleSums },
  { name: "split-reductions", pass: (equations, context) => factorSums(splitReductions(equations, context), context) },
  { name: "share-reductions", pass: shareReductions },
  { name: "running-reductions", pass: runningReductions },
  { name: "chunk-recurrences", pass: chunkRecurrences },
  { name: "steps-outermost", pass: stepsOutermost },
  { name: "drop-settled", pass: dropUnused, needed: true },
];

export const PASS_NAMES: readonly string[] = PASSES.map(({ name }) => name);

export interface CompileOptions {
  /** Stores every definition, as a plain loop nest for each would: the baseline that fusion is measured against. */
  readonly unfused?: boolean;
  /** Gives the same bits on every run, and for a row whatever the batch around it. */
  readonly deterministic?: boolean;
  readonly tuning?: Tuning;
  /** On a CPU, schedules padded tiles whose sides are powers of two, as on a GPU. */
  readonly wholeTiles?: boolean;
  /** On a GPU, lets programs take numbers from counters in memory, and wait for each other. */
  readonly cooperative?: boolean;
  /** Of the passes that only gain speed, runs these alone. */
  readonly passes?: readonly string[];
  /** Changes the target's block sizes, so that a test reaches every variant with small inputs. */
  readonly policy?: (usual: BlockPolicy) => BlockPolicy;
}

export interface Compilation {
  readonly plan: Plan;
  /** What was derived, in words. */
  readonly notes: string[];
  readonly stages: string[];
  /** What `tuning` can set, in the order of their digits in a code. */
  readonly knobs: readonly string[];
  printStage(name: string): string;
}

/** A division by a constant is a multiplication, so the sizes that the spec divides by may be compiled in. */
function markDivisors(equations: readonly Equation[], host: Host): void {
  const divisors = nodesOf(equations.flatMap(exprsOf)).flatMap((expr) =>
    (isOp(expr, "floordiv") || isOp(expr, "mod")) && !isHost(expr) ? expr.args[1] : [],
  );
  for (const part of nodesOf(divisors.filter(isHost))) host.markConstant(part);
}

interface Derived {
  readonly signature: Signature;
  readonly binding: Step[];
  /** The equations after each stage, the last being what is scheduled. */
  readonly stages: Map<string, Equation[]>;
  readonly equations: Equation[];
}

function runPasses(
  inlined: Equation[],
  context: PassContext,
  options: CompileOptions,
): Omit<Derived, "signature" | "binding"> {
  let equations = inlined;
  const stages = new Map([["inline", equations]]);
  for (const { name, pass, needed } of PASSES) {
    if (!needed && options.passes?.includes(name) === false) continue;
    equations = pass(equations, context);
    verifyEquations(equations);
    stages.set(name, equations);
  }
  return { stages, equations };
}

/** The operator's equations, through the equation passes. */
export function deriveEquations(
  operator: Operator,
  host: Host,
  context: PassContext,
  options: CompileOptions,
): Derived {
  const [signature, binding] = host.capture(() => bindSignature(operator, host));
  const equations = inline(signature, {
    unfused: options.unfused ?? false,
    symbolFor: (size) => host.openSymbolFor(size),
  });
  markDivisors(equations, host);
  return { signature, binding, ...runPasses(equations, context, options) };
}

export function compile(operator: Operator, machine: Target, options: CompileOptions = {}): Compilation {
  const tiled = options.wholeTiles && machine.kind === "cpu" ? machine : undefined;
  const target = tiled ? asTileMachine(tiled) : machine;
  return withFreshNodes(() => {
    const host = new Host();
    const notes = new Set<string>();
    const { deterministic } = options;
    const cooperative = options.cooperative && target.kind === "gpu" && !deterministic;
    const context: PassContext = { target, deterministic, cooperative, note: (text) => void notes.add(text) };
    const doubts: Expr[] = [];
    const doubt = (condition: Expr): boolean => {
      if (condition.kind !== "constant") doubts.push(condition);
      return isConstant(condition, true);
    };
    const { signature, binding, equations, ...derived } = deriveEquations(
      operator,
      host,
      { ...context, assume: doubt },
      options,
    );
    const stages = new Map([...derived.stages].map(([name, stage]) => [name, () => printEquations(stage)]));
    const usual =
      target.kind === "gpu"
        ? gpuBlocks(target)
        : target.kind === "cpu"
          ? cpuBlocks(target)
          : scratchpadBlocks(target, signature.arguments.length);
    const knobs = options.tuning && new Knobs(options.tuning, signature, host, target);
    const fitted = tiled ? cpuTileBlocks(tiled) : usual;
    const untuned = options.policy?.(fitted) ?? fitted;
    const chosen = knobs?.policy(untuned) ?? untuned;
    const results = [...signature.tensors.values()].filter(({ role }) => role !== "input");
    const determinism = options.deterministic ? new Determinism(host, results) : undefined;
    const policy = determinism?.policy(chosen) ?? chosen;
    const schedule = (list: readonly Equation[]): void =>
      scheduleEquations(list, {
        ...context,
        host,
        policy,
        determinism,
        partCounts: new Set(),
        nests: !options.unfused,
        schedule: scheduleEquations,
      });
    const [, steps] = host.capture(() => {
      const inlined = dropUnused(derived.stages.get("inline") ?? []);
      const hasLists = signature.arguments.some(({ table }) => table);
      const merged = options.unfused || options.passes || hasLists ? undefined : mergeAxes(inlined, host, context);
      const flat = (): void => {
        merged?.place();
        schedule(runPasses(merged?.equations ?? [], context, options).equations);
      };
      const asGiven = (list: readonly Equation[]): void => schedule(splitLists(list, host, context));
      const assuming = (): void => {
        const assume = (condition: Expr): boolean => isConstant(condition, true) || doubts.includes(condition);
        asGiven(runPasses(inlined, { ...context, assume }, options).equations);
      };
      host.branch(doubts.length > 0 ? and(...doubts) : bool(false), assuming, () =>
        host.branch(merged?.possible ?? bool(false), flat, () => asGiven(equations)),
      );
    });

    const plan: Plan = {
      operator,
      arguments: signature.arguments,
      params: signature.params,
      outputs: signature.outputs,
      binding,
      steps: target.indexBits === 32 ? narrowOnly(steps, target.name) : steps,
    };
    verifyPlan(plan);
    stages.set("tiles", () => printKernels(plan)).set("plan", () => printSteps(plan));
    const printStage = (name: string): string => {
      const print = stages.get(name);
      if (!print)
        throw new EinkornError(`There is no stage "${name}". Choose one of: ${[...stages.keys()].join(", ")}.`);
      return print();
    };
    return { plan, notes: [...notes], stages: [...stages.keys()], knobs: knobs?.names ?? [], printStage };
  });
}
