/** Places a circuit on the layers, from the result backwards. A value that is needed later than it is made is passed on. */

import { type Circuit, partsIn } from "./circuits.ts";
import { type DtuMachine, UNIT_KINDS, type UnitKind } from "./machine.ts";

/** A unit gives `value`, from values that the layer before gives. */
export interface Placed {
  readonly kind: UnitKind;
  readonly value: Circuit;
  readonly inputs: readonly Circuit[];
}

type Network = Pick<DtuMachine, "layers" | "fanOut">;

const MOST_STEPS = 20_000;

/** An input that nothing is routed to reads 0. */
export const isZero = (circuit: Circuit): boolean => circuit.key === "0";

/** A value for each unit that the layer before must have, given how often these use each. */
function needed(units: readonly Placed[], fanOut: number): Circuit[] {
  const uses = new Map<string, Circuit[]>();
  for (const used of units.flatMap(({ inputs }) => inputs))
    if (!isZero(used)) uses.set(used.key, [...(uses.get(used.key) ?? []), used]);
  return [...uses.values()].flatMap((same) => same.slice(0, Math.ceil(same.length / fanOut)));
}

/** The units of each layer, if the search finds room for them. */
export function place(circuit: Circuit, { layers, fanOut }: Network): Placed[][] | undefined {
  let steps = 0;
  const fill = (layer: number, wanted: readonly Circuit[], units: readonly Placed[]): Placed[][] | undefined => {
    if (layer < 0)
      return new Set(wanted.map(({ key }) => key)).size === wanted.length && wanted.every(({ depth }) => depth === 0)
        ? []
        : undefined;
    if (++steps > MOST_STEPS) return undefined;
    const value = wanted[units.length];
    if (!value) return fill(layer - 1, needed(units, fanOut), [])?.concat([[...units]]);
    const choices: Placed[] = [
      ...(value.depth <= layer ? [{ kind: "pass" as const, value, inputs: [value] }] : []),
      ...(value.kind !== "input" && value.depth <= layer + 1
        ? [{ kind: value.kind, value, inputs: value.operands }]
        : []),
    ];
    for (const choice of choices) {
      const hasRoom = units.filter(({ kind }) => kind === choice.kind).length < layers[layer][choice.kind];
      const placed = hasRoom ? fill(layer, wanted, [...units, choice]) : undefined;
      if (placed) return placed;
    }
    return undefined;
  };
  return fill(layers.length - 1, isZero(circuit) ? [] : [circuit], []);
}

/** What the network lacks for any of these circuits, in words that name the resource. */
export function shortage(circuits: readonly Circuit[], network: Network): string {
  const { layers, fanOut } = network;
  const fits = (changed: Partial<Network>): boolean =>
    circuits.some((circuit) => place(circuit, { ...network, ...changed }));
  const total = (kind: UnitKind): number => layers.reduce((sum, layer) => sum + layer[kind], 0);
  for (const kind of UNIT_KINDS) {
    const least = Math.min(...circuits.map((circuit) => partsIn(circuit).filter((part) => part.kind === kind).length));
    if (least > total(kind)) return `${least} ${kind} units, and it has ${total(kind)}`;
  }
  const depth = Math.min(...circuits.map((circuit) => circuit.depth));
  if (depth > layers.length) return `${depth} layers, and it has ${layers.length}`;
  const short = UNIT_KINDS.find((kind) => fits({ layers: layers.map((layer) => ({ ...layer, [kind]: 64 })) }));
  if (short) return `more ${short} units in some layer than its ${layers.map((layer) => layer[short]).join("/")}`;
  return fits({ fanOut: 64 })
    ? `a fan-out of more than its ${fanOut}`
    : `more add, multiply, subtract and pass units together than its ${layers.length} layers have`;
}
