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

const COPY_ELEMENTS: Readonly<Record<Device, number>> = { cpu: 2 ** 26, gpu: 2 ** 28 };
const MATRIX_SIDE: Readonly<Record<Device, number>> = { cpu: 1536, gpu: 8192 };

/** The type in which an operator's matrix products run: that of its narrowest float input, or `bf16` for 8 bits. */
export function matrixType(operator: Operator): DType {
  const floats = operator.tensors
    .filter(({ role, dtype }) => (role === "input" || role === "inout") && DTYPES[dtype].kind === "float")
    .map(({ dtype }) => (DTYPES[dtype].bytes === 1 ? "bf16" : dtype));
  return floats.sort((left, right) => DTYPES[left].bytes - DTYPES[right].bytes)[0] ?? "f32";
}

function filled(dtype: DType, shape: readonly number[]): Tensor {
  const tensor = allocateTensor(dtype, shape);
  (tensor.data as Float32Array).fill(Number(encodeElement(dtype, 0.01)));
  return tensor;
}

/** Measures each ceiling once, when a workload first needs it. */
export class CeilingMeter {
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
  async floorSeconds(operator: Operator, cost: Cost): Promise<number> {
    const elements = COPY_ELEMENTS[this.device];
    this.bytes ??= await this.best(COPY_SPEC, "copy", "f32", [elements], 2 * elements * DTYPES.f32.bytes);
    const moving = cost.bytes / this.bytes.perSecond;
    if (cost.matrixFlops === 0) return moving;
    const [dtype, side] = [matrixType(operator), MATRIX_SIDE[this.device]];
    const ceiling =
      this.matrixFlops[dtype] ?? (await this.best(MATRIX_SPEC, "matrix", dtype, [side, side], 2 * side ** 3));
    this.matrixFlops[dtype] = ceiling;
    return Math.max(moving, cost.matrixFlops / ceiling.perSecond);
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
      const loaded = await compiled.load(probe === "matrix" ? { T: dtype } : {});
      contenders.set("Einkorn", kernelContender(loaded, { tensors: { x: filled(dtype, shape) }, params: {} }));
    }
    // PyTorch's 16-bit products can take minutes on a CPU that has no instructions for them.
    if (this.torch && (this.device === "gpu" || DTYPES[dtype].bytes > 2)) {
      contenders.set("PyTorch", await this.torch.probe(probe, dtype, shape));
    }
    const times = await race([...contenders.values()], this.device);
    const rates = [...contenders.keys()].map((by, index) => {
      const time = times[index];
      if (time instanceof Error) throw time;
      return { perSecond: work / Math.min(...time.rounds), by };
    });
    return rates.reduce((best, rate) => (rate.perSecond > best.perSecond ? rate : best));
  }
}
