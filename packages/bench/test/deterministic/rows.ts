/** Runs an operator on a batch and on parts of it, and compares the bits of the rows that they share. */

import { type CompileOptions, compile } from "@einkorn/runtime";
import { type Arguments, cloneTensor, type DType, loadSpecs, parseSpec, type Spec, type Tensor } from "@einkorn/spec";
import { sampleArguments } from "../../src/inputs/index.ts";
import { bytesOf } from "../../src/inputs/views.ts";
import { declaredCase } from "../../src/inputs/workloads.ts";
import { fresh } from "../../src/measure/agreement.ts";

export interface Batch {
  /** A built-in operator, or the text of a spec. */
  readonly source: string;
  readonly sizes: Record<string, number>;
  /** The size that counts the rows, if it has any. An axis of one more holds their offsets. */
  readonly batch?: string;
  readonly params?: Record<string, boolean | bigint>;
}

const WEIGHTED_BINS = `name: weighted_bins
inputs:
  keys: i32[N]
  weights: f32[N]
inouts:
  bins: f32[B]
compute: |
  bins[keys[i]] += (weights[i] for i in range(N))
`;

const SPREAD_RUNS = `name: spread_runs
inputs:
  starts: i32[M + 1]
  columns: i32[Z]
  values: f32[Z]
inouts:
  y: f32[N]
compute: |
  y[columns[z]] += (values[z] * m for m in range(M) for z in range(starts[m], starts[m + 1]))
`;

const OVERWRITE = `name: overwrite
inputs:
  keys: i32[N]
  rows: f32[N, D]
inouts:
  table: f32[B, D]
compute: |
  table[keys[i], d] = (rows[i, d] for i in range(N) for d in range(D))
samplers:
  keys: integers(0, B)
`;

export const TOTALS = `name: totals
inputs:
  x: f32[M, N]
outputs:
  columns: f32[N]
  all: f32[]
compute: |
  columns[n] = sum(x[m, n] for m in range(M))
  all = sum(x[m, n] * x[m, n] for m in range(M) for n in range(N))
`;

export const SCATTERS: readonly Batch[] = [
  { source: WEIGHTED_BINS, sizes: { N: 300_000, B: 7 } },
  { source: SPREAD_RUNS, sizes: { M: 300, Z: 20_000, N: 5 } },
  { source: OVERWRITE, sizes: { N: 20_000, D: 8, B: 3 } },
];

export const BATCHES: readonly Batch[] = [
  { source: "softmax", sizes: { M: 300, N: 70_001 }, batch: "M" },
  { source: "matmul", sizes: { M: 301, K: 2500, N: 40 }, batch: "M" },
  { source: "cumsum", sizes: { M: 19, N: 70_001 }, batch: "M" },
  { source: "csr_matvec", sizes: { M: 500, N: 300, Z: 40_000 }, batch: "M" },
  { source: "paged_decode", sizes: { B: 40, H: 4, G: 1, D: 32, P: 16, Slots: 128, Pages: 64 }, batch: "B" },
];

/** For the sweep that is run by hand, and for a GPU. */
export const MORE_BATCHES: readonly Batch[] = [
  { source: "rms_norm", sizes: { M: 2000, N: 1001 }, batch: "M" },
  { source: "layer_norm", sizes: { M: 5000, N: 96 }, batch: "M" },
  { source: "cross_entropy", sizes: { M: 300, V: 32_000 }, batch: "M" },
  { source: "linear_gelu", sizes: { M: 700, K: 4096, N: 256 }, batch: "M" },
  { source: "int4_matmul", sizes: { M: 33, K: 1024, N: 256, Groups: 8 }, batch: "M" },
  { source: "gated_mlp", sizes: { M: 200, D: 256, F: 1024 }, batch: "M" },
  {
    source: "attention",
    sizes: { B: 9, H: 4, G: 2, M: 70, N: 1100, D: 64, E: 64 },
    batch: "B",
    params: { causal: true },
  },
  { source: "jagged_mean", sizes: { S: 30_000, D: 24, B: 300 }, batch: "B" },
  { source: "conv2d", sizes: { B: 9, H: 9, W: 9, C: 64, F: 32, R: 3, S: 3 }, batch: "B" },
  { source: "selective_scan", sizes: { B: 33, S: 200, D: 64, N: 16 }, batch: "B" },
  { source: "linear_attention", sizes: { B: 9, S: 300, D: 64, E: 64 }, batch: "B" },
  { source: "embedding_backward", sizes: { S: 5000, D: 64 }, params: { rows: 5n } },
  { source: TOTALS, sizes: { M: 3000, N: 300 } },
];

export function specOf({ source }: Pick<Batch, "source">): Spec {
  return source.includes(":") ? parseSpec(source) : loadSpecs([source])[0];
}

export function argumentsOf(spec: Spec, { sizes, params = {} }: Batch, dtype: DType): Arguments {
  const types = Object.fromEntries(Object.keys(spec.typeVariables).map((name) => [name, dtype]));
  return sampleArguments(declaredCase(spec, { device: "cpu", sizes, params, types, samplers: new Map() }, {}));
}

function rowsOf(spec: Spec, tensors: Readonly<Record<string, Tensor>>, batch: string, first: number, count: number) {
  const cut = ([name, tensor]: [string, Tensor]): [string, Tensor] => {
    const axis = spec.tensors.find((each) => each.name === name)?.shapeText[0];
    if (axis !== batch && axis !== `${batch} + 1`) return [name, tensor];
    const shape = [count + Number(axis !== batch), ...tensor.shape.slice(1)];
    return [name, cloneTensor({ ...tensor, shape, offset: tensor.offset + first * tensor.strides[0] })];
  };
  return Object.fromEntries(Object.entries(tensors).map(cut));
}

/** Says which calls gave other bits than the first call on the whole batch. */
export async function differences(batch: Batch, options: CompileOptions, dtype: DType = "f32"): Promise<string[]> {
  const spec = specOf(batch);
  const { call } = compile(spec, options);
  const input = argumentsOf(spec, batch, dtype);
  const run = (tensors: Arguments["tensors"]) => call(fresh(spec.bind(), { tensors, params: input.params }));
  const whole = await run(input.tensors);
  const found: string[] = [];
  const compare = (what: string, got: Record<string, Tensor>, want: Record<string, Tensor>): void => {
    for (const name in want) if (Buffer.compare(bytesOf(got[name]), bytesOf(want[name]))) found.push(`${name} ${what}`);
  };
  for (const turn of [2, 3, 4]) compare(`on run ${turn}`, await run(input.tensors), whole);
  const size = batch.batch;
  for (const count of size ? [1, 3, 8, 17].filter((each) => each < batch.sizes[size]) : []) {
    const rows = (tensors: Arguments["tensors"]) =>
      rowsOf(spec, tensors, size as string, batch.sizes[size as string] - count, count);
    compare(`in a batch of ${count}`, await run(rows(input.tensors)), rows(whole));
  }
  return found;
}
