export type UnitKind = "add" | "multiply" | "subtract" | "pass";

/** The resources of an address generator. */
export interface DtuMachine {
  readonly name: string;
  readonly baseAddress: number;
  readonly loops: number;
  readonly constants: number;
  readonly arrays: number;
  readonly arrayLength: number;
  readonly outStatements: number;
  /** How many inputs of the next layer one value can feed. */
  readonly fanOut: number;
  readonly layers: readonly Readonly<Record<UnitKind, number>>[];
}
