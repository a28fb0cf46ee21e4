/** Calls a built library from this process. The library checks the arguments; here they are only laid out for it. */

import { join } from "node:path";
import { promisify } from "node:util";
import {
  ArgumentError,
  type Arguments,
  allocateTensor,
  checkView,
  DTYPES,
  type DType,
  EinkornError,
  RunError,
  type Scalar,
  type Spec,
  type Tensor,
} from "@einkorn/spec";
import pLimit from "p-limit";
import type { LaunchOptions, Loaded } from "../provider.ts";
import { passedTensors } from "./print-operator.ts";
import { LIBRARY } from "./tree.ts";

/** The layouts of einkorn.h, in bytes. */
const MAX_RANK = 32;
const TENSOR = { data: 0, dtype: 8, rank: 12, shape: 16, strides: 16 + 8 * MAX_RANK, bytes: 16 + 16 * MAX_RANK };
const SCALAR = { kind: 0, integer: 8, real: 16, bytes: 24 };
const LIST_RANK = -2;
const MESSAGE_BYTES = 1024;
const [BAD_ARGUMENT, FAULT] = [1, 2];
/** In the order of einkorn_dtype. */
const DTYPE_CODES = Object.keys(DTYPES) as DType[];

/** As much as koffi gives a call on the main thread. */
const BACKGROUND_STACK_BYTES = 2 ** 21;

type Entry<Status = number> = (operator: unknown, tensors: bigint, params: bigint, error: bigint) => Status;

/** A call uses every core, so those in the background take turns. */
const inTurn = pLimit(1);

interface Library {
  readonly operator: unknown;
  readonly shapes: Entry;
  readonly run: Entry;
  readonly runInBackground: Entry<Promise<number>>;
  readonly address: (array: ArrayBufferView) => bigint;
}

/** The memory that describes one call. */
class Frame {
  private readonly view: DataView;
  private readonly lists = new Map<number, Frame>();
  private readonly paramsAt: number;
  private readonly errorAt: number;
  private readonly addresses: [bigint, bigint, bigint];

  constructor(
    private readonly library: Library,
    tensors: number,
    params: number,
  ) {
    this.paramsAt = tensors * TENSOR.bytes;
    this.errorAt = this.paramsAt + params * SCALAR.bytes;
    const bytes = new Uint8Array(this.errorAt + MESSAGE_BYTES);
    const start = library.address(bytes);
    this.view = new DataView(bytes.buffer);
    this.addresses = [start, start + BigInt(this.paramsAt), start + BigInt(this.errorAt)];
  }

  private setInteger(at: number, value: number): void {
    this.view.setUint32(at, value >>> 0, true);
    this.view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
  }

  private integerAt(at: number): number {
    return this.view.getUint32(at, true) + this.view.getInt32(at + 4, true) * 2 ** 32;
  }

  setData(index: number, { data, offset }: Tensor): void {
    const start = data.length === 0 ? 0 : Number(this.library.address(data));
    this.setInteger(index * TENSOR.bytes + TENSOR.data, start + offset * data.BYTES_PER_ELEMENT);
  }

  setTensor(index: number, tensor: Tensor | undefined): void {
    const at = index * TENSOR.bytes;
    this.view.setInt32(at + TENSOR.rank, tensor ? tensor.shape.length : -1, true);
    if (!tensor) return;
    this.setData(index, tensor);
    this.view.setInt32(at + TENSOR.dtype, DTYPE_CODES.indexOf(tensor.dtype), true);
    for (let axis = 0; axis < Math.min(tensor.shape.length, MAX_RANK); axis++) {
      this.setInteger(at + TENSOR.shape + 8 * axis, tensor.shape[axis]);
      this.setInteger(at + TENSOR.strides + 8 * axis, tensor.strides[axis]);
    }
  }

  /** The items are described in a frame of their own, which this one keeps alive. */
  setList(index: number, items: readonly Tensor[]): void {
    const frame = new Frame(this.library, items.length, 0);
    for (const [at, item] of items.entries()) frame.setTensor(at, item);
    this.lists.set(index, frame);
    this.setInteger(index * TENSOR.bytes + TENSOR.data, Number(frame.addresses[0]));
    this.view.setInt32(index * TENSOR.bytes + TENSOR.rank, LIST_RANK, true);
    this.setInteger(index * TENSOR.bytes + TENSOR.shape, items.length);
  }

  setParam(index: number, value: Scalar | undefined): void {
    const at = this.paramsAt + index * SCALAR.bytes;
    const real = typeof value === "number" && (!Number.isSafeInteger(value) || Object.is(value, -0));
    if (typeof value === "bigint" && BigInt.asIntN(64, value) !== value)
      throw new ArgumentError(`${value} does not fit 64 bits.`);
    this.view.setInt32(at + SCALAR.kind, value === undefined ? 0 : real ? 2 : 1, true);
    if (real) this.view.setFloat64(at + SCALAR.real, value, true);
    else if (value !== undefined) this.view.setBigInt64(at + SCALAR.integer, BigInt(value), true);
  }

  /** Allocates an output as the library has described it. */
  allocate(index: number): Tensor {
    const at = index * TENSOR.bytes;
    const shape: number[] = [];
    for (let axis = 0; axis < this.view.getInt32(at + TENSOR.rank, true); axis++) {
      shape.push(this.integerAt(at + TENSOR.shape + 8 * axis));
    }
    const tensor = allocateTensor(DTYPE_CODES[this.view.getInt32(at + TENSOR.dtype, true)], shape);
    this.setData(index, tensor);
    return tensor;
  }

  invoke(entry: Entry): void {
    this.check(entry(this.library.operator, this.addresses[0], this.addresses[1], this.addresses[2]));
  }

  async runInBackground(): Promise<void> {
    this.check(await inTurn(() => this.library.runInBackground(this.library.operator, ...this.addresses)));
  }

  private check(status: number): void {
    if (status === 0) return;
    const text = Buffer.from(this.view.buffer, this.errorAt);
    const message = text.toString("utf8", 0, text.indexOf(0));
    throw new (status === BAD_ARGUMENT ? ArgumentError : status === FAULT ? RunError : EinkornError)(message);
  }
}

async function open(folder: string, spec: Spec): Promise<Library> {
  const { default: koffi } = await import("koffi");
  try {
    koffi.config({ async_stack_size: BACKGROUND_STACK_BYTES });
  } catch {
    // koffi takes settings only until its first library is loaded.
  }
  try {
    const library = koffi.load(join(folder, LIBRARY));
    const [shapes, run] = ["einkorn_shapes", "einkorn_run"].map((name) =>
      library.func(name, "int", ["void *", "uintptr_t", "uintptr_t", "uintptr_t"]),
    );
    const operator = library.symbol(`einkorn_operator_${spec.name}`, "int");
    return {
      operator,
      shapes,
      run,
      runInBackground: promisify(run.async) as Library["runInBackground"],
      address: koffi.address,
    };
  } catch (error) {
    throw new EinkornError(
      `Cannot load the kernels of ${spec.name}: ${(error as Error).message}. Build them for this machine.`,
    );
  }
}

const inUse = new Set<unknown>();

/** A frame holds only addresses, so the arrays of a call must be kept from the garbage collector until it ends. */
function keeping(tensors: readonly (Tensor | undefined)[], call: Promise<void>): Promise<void> {
  const arrays = tensors.map((tensor) => tensor?.data);
  inUse.add(arrays);
  return call.finally(() => inUse.delete(arrays));
}

export async function loadOperator(folder: string, spec: Spec): Promise<Loaded> {
  const library = await open(folder, spec);
  const declared = passedTensors(spec);
  const newFrame = (): Frame => new Frame(library, declared.length, spec.params.length);
  const known = new Set([...declared.filter(({ role }) => role !== "output"), ...spec.params].map(({ name }) => name));

  /** Describes the call in the frame, and gives the tensors that will hold its results. */
  const describe = (
    frame: Frame,
    { tensors, lists, params }: Arguments,
    outputs?: LaunchOptions["outputs"],
  ): Record<string, Tensor> => {
    const results: Record<string, Tensor> = {};
    for (const given of [tensors, params]) {
      for (const name in given) if (!known.has(name)) throw new ArgumentError(`${spec.name} has no argument ${name}.`);
    }
    declared.forEach(({ name }, at) => {
      const tensor = Object.hasOwn(tensors, name) ? tensors[name] : undefined;
      if (tensor) checkView(name, tensor);
      frame.setTensor(at, tensor);
      if (!lists || !Object.hasOwn(lists, name)) return;
      for (const item of lists[name]) checkView(name, item);
      frame.setList(at, lists[name]);
    });
    spec.params.forEach(({ name }, at) => {
      frame.setParam(at, Object.hasOwn(params, name) ? params[name] : undefined);
    });
    frame.invoke(library.shapes);
    declared.forEach(({ name, role }, at) => {
      if (role === "inout" && tensors[name]) results[name] = tensors[name];
      else if (role === "output" && !(outputs && Object.hasOwn(outputs, name))) results[name] = frame.allocate(at);
    });
    for (const name in outputs) {
      const at = declared.findIndex((tensor) => tensor.name === name && tensor.role === "output");
      if (at < 0) throw new ArgumentError(`${spec.name} has no output ${name}.`);
      checkView(name, outputs[name]);
      frame.setTensor(at, outputs[name]);
      results[name] = outputs[name];
    }
    return results;
  };

  const shared = newFrame();
  return {
    async call(input, options) {
      const frame = options?.background ? newFrame() : shared;
      const results = describe(frame, input, options?.outputs);
      if (frame === shared) frame.invoke(library.run);
      else
        await keeping(Object.values({ ...input.tensors, ...input.lists, ...results }).flat(), frame.runInBackground());
      return results;
    },
    prepare(input, outputs) {
      const frame = newFrame();
      // The frame holds only addresses, so the function must keep the tensors alive.
      const held = { frame, tensors: [{ ...input.tensors, ...input.lists }, describe(frame, input, outputs)] };
      return () => held.frame.invoke(library.run);
    },
  };
}
