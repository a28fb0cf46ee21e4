/** The machine's two ceilings, each the best rate that a large, plain kernel reaches. */

import { type CompileOptions, compile } from "@einkorn/runtime";
import {
  allocateTensor,
  DTYPES,
  type DType,
  encodeElement,
  type Operator,
  parseSpec,
  type Tensor,
} from "@einkorn/spec";
import type { Torch } from "../peers/torch.ts";
import type { Ceiling, Ceilings, Cost, Device } from "../results.ts";
import { messageOf } from "./message.ts";
import { type Contender, kernelContender, race } from "./timing.ts";

const COPY_SPEC = `name: copy_probe
inputs:
  x: f32[N]
outputs:
  y: f32[N]
compute: |
  y[n] = -x[n]
`;

const MATRIX_SPEC = `name: matrix_probe
types:
  T: [f32, bf16, f16, f64]
inputs:
  x: T[N, N]
outputs:
  y: T[N, N]
compute: |
  y[m, n] = sum(x[m, k] * x[k, n] for k in range(N))
`;

const INTEGER_SPEC = `name: integer_probe
inputs:
  x: i8[N, N]
outputs:
  y: i32[N, N]
compute: |
  y[m, n] = sum(x[m, k] * x[n, k] for k in range(N))
`;

const COPY_ELEMENTS: Readonly<Record<Device, number>> = { cpu: 2 ** 26, gpu: 2 ** 28 };
const MATRIX_SIDE: Readonly<Record<Device, number>> = { cpu: 1536, gpu: 8192 };

/**
 * The quickest type in which an operator's float products could run: that of its narrowest float input. Floats of
 * 8 bits widen to 16 on a CPU, and beside an input of 16 bits.
 */
export function matrixType(operator: Operator, device: Device): DType {
  const floats = operator.tensors
    .filter(({ role, dtype }) => (role === "input" || role === "inout") && DTYPES[dtype].kind === "float")
    .map(({ dtype }) => dtype)
    .sort((left, right) => DTYPES[left].bytes - DTYPES[right].bytes);
  if (floats.length === 0 || DTYPES[floats[0]].bytes > 1) return floats[0] ?? "f32";
  return floats.find((dtype) => DTYPES[dtype].bytes === 2) ?? (device === "gpu" ? "f8e4m3" : "bf16");
}

function filled(dtype: DType, shape: readonly number[]): Tensor {
  const tensor = allocateTensor(dtype, shape);
  (tensor.data as Float32Array).fill(Number(encodeElement(dtype, dtype === "i8" ? 3n : 0.01)));
  return tensor;
}

/** Measures each ceiling once, when a workload first needs it. */
export class CeilingMeter {
  /** By label. A probe that fails costs the roofline, and leaves the times. */
  readonly faults: Record<string, string> = {};
  private bytes?: Ceiling;
  private readonly matrixFlops: Partial<Record<DType, Ceiling>> = {};

  constructor(
    private readonly options: CompileOptions,
    private readonly device: Device,
    private readonly torch?: Torch,
  ) {}

  measured(): Ceilings {
    return { bytes: this.bytes, matrixFlops: this.matrixFlops };
  }

  /** The least time in which this machine could move the bytes and do the matrix products. */
  async floorSeconds(operator: Operator, cost: Cost): Promise<number | undefined> {
    try {
      return await this.floorOf(operator, cost);
    } catch (error) {
      this.faults["A ceiling was not measured"] = messageOf(error);
      return undefined;
    }
  }

  private async floorOf(operator: Operator, cost: Cost): Promise<number> {
    const elements = COPY_ELEMENTS[this.device];
    this.bytes ??= await this.best(COPY_SPEC, "copy", "f32", [elements], 2 * elements * DTYPES.f32.bytes);
    const moving = cost.bytes / this.bytes.perSecond;
    const { matrixFlops, integerMatrixOps = 0 } = cost;
    const floats = await this.productSeconds(matrixType(operator, this.device), matrixFlops - integerMatrixOps);
    return Math.max(moving, floats + (await this.productSeconds("i8", integerMatrixOps)));
  }

  private async productSeconds(dtype: DType, operations: number): Promise<number> {
    if (operations <= 0) return 0;
    const side = MATRIX_SIDE[this.device];
    const text = dtype === "i8" ? INTEGER_SPEC : MATRIX_SPEC;
    const measuring = async (): Promise<Ceiling> => this.best(text, "matrix", dtype, [side, side], 2 * side ** 3);
    // Older GPUs have no products of 8-bit floats.
    if (dtype === "f8e4m3") this.matrixFlops[dtype] ??= await measuring().catch(() => undefined);
    else this.matrixFlops[dtype] ??= await measuring();
    const ceiling = this.matrixFlops[dtype];
    if (ceiling) return operations / ceiling.perSecond;
    delete this.matrixFlops[dtype];
    return this.productSeconds("bf16", operations);
  }

  /** On a GPU the probe is PyTorch's alone, which makes its data there. */
  private async best(
    text: string,
    probe: "copy" | "matrix",
    dtype: DType,
    shape: number[],
    work: number,
  ): Promise<Ceiling> {
    const contenders = new Map<string, Contender>();
    if (this.device === "cpu") {
      const compiled = compile(parseSpec(text, `${probe}_probe.yaml`), this.options);
      const loaded = await compiled.load(text === MATRIX_SPEC ? { T: dtype } : {});
      contenders.set("Einkorn", kernelContender(loaded, { tensors: { x: filled(dtype, shape) }, params: {} }));
    }
    // PyTorch's narrow products can take minutes on a CPU that has no instructions for them.
    const withTorch = this.device === "gpu" || DTYPES[dtype].bytes > 2;
    const held = withTorch ? await this.torch?.probe(probe, dtype, shape) : undefined;
    if (held) contenders.set("PyTorch", held.contender("probe"));
    const times = await race([...contenders.values()], this.device);
    await held?.release();
    const rates = [...contenders.keys()].map((by, index) => {
      const time = times[index];
      if (time instanceof Error) throw time;
      return { perSecond: work / Math.min(...time.rounds), by };
    });
    return rates.reduce((best, rate) => (rate.perSecond > best.perSecond ? rate : best));
  }
}
