/** ONNX Runtime as a peer on a CPU, called from this process. It is used only where the user has installed it. */

import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { type Arguments, allocateTensor, bindCall, type OnnxGraph, type Spec, type Tensor } from "@einkorn/spec";
import type { Outputs } from "../measure/agreement.ts";
import { type Contender, timeInProcess } from "../measure/timing.ts";
import { ONNX_TYPES, onnxModel, RECEIPT } from "./onnx-model.ts";

export const ONNX_PACKAGE = "onnxruntime-node";

interface Session {
  run(feeds: object, fetches: readonly string[]): Promise<Record<string, { readonly data: Tensor["data"] }>>;
  release(): Promise<void>;
}

/** The little that is used of a package which is no dependency. */
interface Runtime {
  readonly env: { readonly versions: { readonly node: string } };
  readonly Tensor: new (type: string, data: Tensor["data"], shape: readonly number[]) => object;
  readonly InferenceSession: { create(model: Uint8Array, options: object): Promise<Session> };
}

export interface OnnxPeer {
  readonly library: string;
  readonly results: Outputs;
  readonly contender: Contender;
  release(): Promise<void>;
}

export function findOnnx(): Runtime | undefined {
  const load = createRequire(import.meta.url);
  try {
    load.resolve(ONNX_PACKAGE);
  } catch {
    return undefined;
  }
  return load(ONNX_PACKAGE);
}

/** Builds the model and runs it once. Gives nothing for a workload in a type that it does not have. */
export async function onnxPeer(
  runtime: Runtime,
  spec: Spec,
  graph: OnnxGraph,
  input: Arguments,
): Promise<OnnxPeer | undefined> {
  const { operator, outputShapes, params } = bindCall(spec, input);
  if (operator.tensors.some(({ role, dtype }) => role !== "local" && !ONNX_TYPES[dtype])) return undefined;
  const given = (isHeld: boolean): Outputs =>
    Object.fromEntries(
      Object.entries(input.tensors).filter(([name]) => (graph.weights ?? []).includes(name) === isHeld),
    );
  const declared = operator.tensors.filter(({ role }) => role === "output");
  const outputs = Object.fromEntries(
    declared.map(({ name, dtype }) => [name, allocateTensor(dtype, outputShapes[name])]),
  );
  const model = onnxModel(graph, { fed: given(false), held: given(true), outputs, params });
  const options = { intraOpNumThreads: availableParallelism(), graphOptimizationLevel: "all", logSeverityLevel: 4 };
  const session = await runtime.InferenceSession.create(model, options);
  const wrap = ({ dtype, data, shape }: Tensor): object =>
    new runtime.Tensor(ONNX_TYPES[dtype]?.[0] ?? "", data, shape);
  const feeds = Object.fromEntries(Object.entries(given(false)).map(([name, tensor]) => [name, wrap(tensor)]));
  const returned = await session.run(feeds, Object.keys(outputs));
  return {
    library: `${ONNX_PACKAGE} ${runtime.env.versions.node}`,
    results: Object.fromEntries(declared.map(({ name }) => [name, { ...outputs[name], data: returned[name].data }])),
    contender: { threads: "onnx", round: () => timeInProcess(() => session.run(feeds, [RECEIPT])) },
    release: () => session.release(),
  };
}
