/** The provider `triton`: a Python package of Triton kernels. */

import { EinkornError } from "@einkorn/spec";
import type { Health, Provider } from "../provider.ts";
import { findPython, PYTHON_REQUIREMENTS, setupPython } from "../python/environment.ts";
import { tileProvider } from "../tile-machine/provider.ts";
import { TRITON } from "./dialect.ts";
import { closeWorkers, findRunner, PACKAGES } from "./toolchain.ts";

const MODULES = ["_boxes", "_cuda", "_device", "_interpreter", "_launch", "_machine", "_maths", "_tiles"];

async function doctor(): Promise<Health> {
  try {
    const { versions } = await findPython(PACKAGES);
    const { gpu } = await findRunner();
    if (gpu) return { runs: "hardware", details: { ...versions, device: gpu } };
    const remedy =
      "Kernels run in Triton's interpreter. To time them, use an NVIDIA GPU and leave TRITON_INTERPRET unset.";
    return { runs: "emulated", details: versions, remedy };
  } catch (error) {
    if (!(error instanceof EinkornError)) throw error;
    return { runs: "unavailable", details: {}, remedy: error.message };
  }
}

export const tritonProvider: Provider = {
  name: "triton",
  defaultTarget: "h100",
  ...tileProvider({
    name: "triton",
    language: TRITON,
    modules: { triton: MODULES },
    requirements: PYTHON_REQUIREMENTS,
    findRunner,
  }),
  doctor,
  setup: setupPython,
  close: closeWorkers,
};
