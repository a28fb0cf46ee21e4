/** What the passes, and the DTU's compiler, read of a system's devices. */

import type { DtuMachine } from "@einkorn/layout";
import { EinkornError } from "@einkorn/spec";
import { type Attribute, DATA_LAYOUT, entriesOf, lookUp, plain, type System } from "./system.ts";
import type { CpuTarget, GpuTarget, ScratchpadTarget, Target } from "./target.ts";

interface Kinds {
  cpu: CpuTarget;
  gpu: GpuTarget;
  scratchpad: ScratchpadTarget;
  dtu: DtuMachine;
}

export type DeviceKind = keyof Kinds;
type Keys<Device> = Record<Exclude<keyof Device, "kind" | "name" | "indexBits">, string>;

/** The key of a device that holds each field. */
export const KEYS: { readonly [Kind in DeviceKind]: Keys<Kinds[Kind]> } = {
  cpu: {
    architecture: "architecture",
    features: "features",
    vectorBytes: "max_vector_op_width",
    vectorRegisters: "vector_registers",
    l1Bytes: "L1_cache_size_in_bytes",
    l2Bytes: "L2_cache_size_in_bytes",
  },
  gpu: {
    capability: "compute_capability",
    multiprocessors: "multiprocessors",
    sharedMemoryBytes: "shared_memory_size_in_bytes",
    registers: "registers",
    l2Bytes: "L2_cache_size_in_bytes",
    tensorCopy: "tensor_copy",
  },
  scratchpad: {
    architecture: "architecture",
    cores: "cores",
    localBytes: "local_memory_size_in_bytes",
    weightBytes: "weight_memory_size_in_bytes",
    alignmentBytes: "alignment_in_bytes",
    matrixColumns: "matrix_columns",
  },
  dtu: {
    baseAddress: "base_address",
    loops: "loops",
    constants: "constants",
    arrays: "arrays",
    arrayLength: "array_length",
    outStatements: "out_statements",
    fanOut: "fan_out",
    layers: "layers",
  },
};

const valueOfKey = (map: Attribute | undefined, key: string): unknown => {
  const found = lookUp(map, key);
  return found && plain(found);
};

export const kindOf = (device: Attribute): DeviceKind | undefined =>
  valueOfKey(device, "kind") as DeviceKind | undefined;

/** The system's first device of the first of `kinds` that it has. */
export function findDevice(system: System, kinds: readonly DeviceKind[]): Attribute | undefined {
  const devices = entriesOf(lookUp(system, "devices")).map(({ value }) => value);
  return kinds.flatMap((kind) => devices.filter((device) => kindOf(device) === kind))[0];
}

/** The schema has checked each field's type. */
export function fieldsOf<Kind extends DeviceKind>(system: System, device: Attribute, kind: Kind): Kinds[Kind] {
  const fields = Object.entries<string>(KEYS[kind]).map(([field, key]) => [field, valueOfKey(device, key)]);
  return { kind, name: valueOfKey(system, "name"), ...Object.fromEntries(fields) };
}

/** A device's own data layout comes before its system's. */
export function targetOf(system: System, device: Attribute): Target {
  const target = fieldsOf(system, device, kindOf(device) as Target["kind"]);
  const layout = (key: string): unknown =>
    valueOfKey(lookUp(device, DATA_LAYOUT), key) ?? valueOfKey(lookUp(system, DATA_LAYOUT), key);
  const indexBits = layout("index") ?? 64;
  if (layout("dlti.endianness") === "big") {
    throw new EinkornError(
      `The target ${target.name} is big-endian, and kernels are written only for little-endian devices.`,
    );
  }
  if (indexBits !== 32 && indexBits !== 64) {
    throw new EinkornError(`The target ${target.name} has indices of ${indexBits} bits. Kernels take 32 or 64.`);
  }
  return target.kind === "cpu"
    ? { ...target, indexBits, vectorBytes: target.vectorBytes / 8 }
    : { ...target, indexBits };
}
