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

/** The order of the units within a layer. */
export const UNIT_KINDS: readonly UnitKind[] = ["add", "multiply", "pass", "subtract"];

/** The layers, and after them the one unit that gives the result. */
export const layersOf = ({ layers }: DtuMachine): DtuMachine["layers"] => [
  ...layers,
  { add: 0, multiply: 0, subtract: 0, pass: 1 },
];

/** The kind of each unit of a layer, by its number. */
export const unitsOf = (layer: DtuMachine["layers"][number]): UnitKind[] =>
  UNIT_KINDS.flatMap((kind) => Array<UnitKind>(layer[kind]).fill(kind));
