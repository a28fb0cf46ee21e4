/**
 * Runs a plan with no toolchain, and throws where it breaks a promise of the tile program: an unchecked subscript out
 * of range, an `index` past 32 bits, a race. Scratch starts as garbage, and a GPU's padding is computed.
 */

import { type Arguments, allocateTensor, bindCall, convertScalar, DTYPES, RunError, type Tensor } from "@einkorn/spec";
import { fromScalar, readValues, writeValues } from "../../../spec/src/evaluator/values.ts";
import type { Buffer, Kernel, Plan, Step, Target, Value } from "../../src/index.ts";
import { allStatements } from "../../src/tile/program.ts";
import { Memory, Waiting } from "./memory.ts";
import { Statements, type Tally } from "./statements.ts";
import { type Datum, type State, Values } from "./values.ts";

export interface Usage extends Tally {
  scratchBytes: number;
  /** The sum of the kernels' own estimates of their work. */
  work: number;
  readonly launched: Kernel[];
}

class Machine {
  readonly usage: Usage = { operations: 0, scratchBytes: 0, work: 0, launched: [] };
  readonly state: State;

  /** With `dry`, nothing is allocated and no kernel runs. */
  constructor(
    target: Target,
    private readonly params: Arguments["params"],
    private readonly dry: boolean,
  ) {
    const runner = { launch: 0, program: 0, phase: 0 };
    this.state = {
      symbols: new Map(),
      memories: new Map(),
      runner,
      padded: target.kind === "gpu",
      workers: target.kind === "gpu" ? 64 : 3,
    };
  }

  private host(value: Value): Datum {
    return new Values(this.state).thunk(value)();
  }

  allocate(buffer: Buffer): number {
    const shape = buffer.shape.map((size) => Number(this.host(size)));
    if (!this.dry) this.state.memories.set(buffer, Memory.uninitialised(buffer.name, buffer.dtype, shape));
    return shape.reduce((a, b) => a * b, DTYPES[buffer.dtype].bytes);
  }

  /** Every buffer here is dense, and so is every view. */
  private view({ buffer, source }: Step & { kind: "view" }): void {
    const memory = this.state.memories.get(source);
    const shape = buffer.shape.map((size) => Number(this.host(size)));
    if (memory) this.state.memories.set(buffer, Object.assign(Object.create(memory), { shape }));
  }

  private launch(kernel: Kernel): void {
    const programs = Number(this.host(kernel.programs));
    this.usage.launched.push(kernel);
    this.usage.work += Number(this.host(kernel.work));
    if (this.dry || programs === 0) return;
    const values = new Values(this.state, Boolean(this.host(kernel.narrow)));
    const run = new Statements(values, this.usage).body(kernel.body);
    const { runner } = this.state;
    runner.launch++;
    // Programs may run in any order. Backwards is the one that hides the least.
    const counter = allStatements(kernel.body).flatMap((each) =>
      each.kind === "store" && each.access.shared ? each.access.buffer : [],
    )[0];
    const queue = Array.from({ length: programs }, (_, at) => (counter ? at : programs - 1 - at));
    for (runner.program of queue) {
      values.cells(kernel.program).data[0] = runner.program;
      // A program that is run again takes the same number.
      if (counter) (this.state.memories.get(counter) as Memory).values[0] = runner.program - 1;
      runner.phase++;
      try {
        run();
      } catch (error) {
        if (!(error instanceof Waiting)) throw error;
        if (queue.push(runner.program) > 8 * programs) throw new Error("Programs wait for each other for ever.");
      }
    }
  }

  run(steps: readonly Step[]): void {
    const { symbols } = this.state;
    for (const step of steps) {
      if (step.kind === "let") symbols.set(step.name, this.host(step.value));
      else if (step.kind === "default") {
        if (!Object.hasOwn(this.params, step.param.name)) symbols.set(step.param.symbol, this.host(step.value));
      } else if (step.kind === "require") {
        if (!this.host(step.condition)) throw new Error(`The plan refuses a valid call: ${step.message[0]}`);
      } else if (step.kind === "allocate") this.usage.scratchBytes += this.allocate(step.buffer);
      else if (step.kind === "launch") this.launch(step.kernel);
      else if (step.kind === "branch") this.run(this.host(step.condition) ? step.ifTrue : step.ifFalse);
      else if (step.kind === "loop") {
        for (let turn = 0; turn < Number(this.host(step.count)); turn++) {
          symbols.set(step.name, turn);
          this.run(step.body);
        }
      } else this.view(step);
    }
  }

  /** `contents` gives an argument's memory, or nothing for one that was left out. */
  call(plan: Plan, contents: (name: string, buffer: Buffer) => Memory | undefined): void {
    for (const { name, buffer, presence } of plan.arguments) {
      const memory = contents(name, buffer);
      if (memory) this.state.memories.set(buffer, memory);
      if (presence) this.state.symbols.set(presence, memory !== undefined);
    }
    for (const { name, symbol, dtype } of plan.params.filter(({ name }) => Object.hasOwn(this.params, name)))
      this.state.symbols.set(symbol, fromScalar(convertScalar(dtype, this.params[name])));
    this.run(plan.binding);
    for (const { buffer } of plan.outputs) this.allocate(buffer);
    this.run(plan.steps);
  }
}

/** The outputs and the inouts, as a provider gives them, and what they cost. */
export function interpret(plan: Plan, target: Target, args: Arguments): { results: Record<string, Tensor> } & Usage {
  const { extents, outputShapes } = bindCall(plan.operator, args);
  const machine = new Machine(target, args.params, false);
  machine.call(plan, (name, { dtype, role }) => {
    const tensor = args.tensors[name];
    return tensor && new Memory(name, dtype, extents[name], readValues(tensor), role === "input");
  });
  if (machine.usage.fault) throw new RunError(machine.usage.fault);
  const results: Record<string, Tensor> = {};
  for (const { name, buffer } of [...plan.outputs, ...plan.arguments.filter(({ buffer }) => buffer.role === "inout")]) {
    results[name] = args.tensors[name] ?? allocateTensor(buffer.dtype, outputShapes[name]);
    writeValues(results[name], (machine.state.memories.get(buffer) as Memory).values);
  }
  return { results, ...machine.usage };
}

/** What the host alone can say of a call: its launches and its scratch. `extents` has starred axes as one. */
export function survey(
  plan: Plan,
  target: Target,
  extents: Readonly<Record<string, readonly number[]>>,
  params: Arguments["params"] = {},
): Usage & Pick<State, "symbols"> {
  const machine = new Machine(target, params, true);
  machine.call(plan, (name, { dtype }) => new Memory(name, dtype, extents[name], []));
  return { ...machine.usage, symbols: machine.state.symbols };
}
