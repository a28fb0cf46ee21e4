/** The optional keys, which say how an operator is tested and measured. */

import type { Term, TypeBinding } from "./operator.ts";

/** The draws that a sampler may name, with the names of their arguments. */
export const DRAWS = {
  normal: ["mean", "std"],
  uniform: ["low", "high"],
  integers: ["low", "high"],
  distinct: ["low", "high"],
  spread: ["low", "high"],
  offsets: ["total"],
  constant: ["value"],
  positive_definite: [],
} as const satisfies Record<string, readonly string[]>;

export type Draw = keyof typeof DRAWS;

/** Its terms read sizes, params, scalar definitions and the index `column`: see `evaluateScalar`. */
export interface Sampler {
  readonly draw: Draw;
  readonly arguments: readonly Term[];
  /** A value that takes the place of a `share` of the elements. */
  readonly special?: Term;
  readonly share?: Term;
  readonly text: string;
}

export interface Workload {
  readonly name?: string;
  readonly device: "cpu" | "gpu";
  /** One for each size name. A starred size is one number. */
  readonly sizes: Readonly<Record<string, number>>;
  /** Only the type variables that the workload names. */
  readonly types: TypeBinding;
  readonly params: Readonly<Record<string, number | boolean>>;
  /** Only the samplers that the workload puts in place of the spec's. */
  readonly samplers: ReadonlyMap<string, Sampler>;
}

/** A whole number, a float, a word, or a list of whole numbers. A param's name stands for its value. */
export type OnnxAttribute = number | string | readonly (number | string)[];

/** The operator as ONNX nodes, for a benchmark's peer. */
export interface OnnxGraph {
  /** The inputs that the model holds as constants, and so may pack ahead of time. */
  readonly weights?: readonly string[];
  readonly nodes: readonly {
    readonly op: string;
    /** Tensors by name. A param or a whole number is a tensor of one element. */
    readonly inputs: readonly (string | number)[];
    readonly outputs: readonly string[];
    readonly attributes?: Readonly<Record<string, OnnxAttribute>>;
  }[];
}

export interface Extras {
  readonly workloads: readonly Workload[];
  readonly samplers: ReadonlyMap<string, Sampler>;
  readonly tolerance: Readonly<Record<string, number>>;
  /** Python source. Loading, checking and evaluating a spec never run it. */
  readonly reference?: string;
  readonly onnx?: OnnxGraph;
}
