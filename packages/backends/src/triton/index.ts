/** The provider `triton`: a Python package of Triton kernels. */

import type { Health, Provider } from "../provider.ts";
import { PYTHON_REQUIREMENTS, setupPython, versionsOf } from "../python/environment.ts";
import { tileProvider } from "../tile-machine/provider.ts";
import { healthOf } from "../tile-machine/runners.ts";
import { TRITON } from "./dialect.ts";
import { closeWorkers, PACKAGES, runners } from "./toolchain.ts";

const MODULES = [
  "_boxes",
  "_codes",
  "_combining",
  "_cuda",
  "_device",
  "_interpreter",
  "_launch",
  "_machine",
  "_maths",
  "_mending",
  "_teams",
  "_assembler",
  "_tiles",
];

async function examine(): Promise<Health> {
  const versions = await versionsOf(PACKAGES);
  const { gpu } = await runners.find();
  if (gpu) return { runs: "hardware", details: { ...versions, device: gpu } };
  const remedy =
    "Kernels run in Triton's interpreter. To time them, use an NVIDIA GPU and leave TRITON_INTERPRET unset.";
  return { runs: "emulated", details: versions, remedy };
}

export const tritonProvider: Provider = {
  name: "triton",
  defaultTarget: "h100",
  cooperative: true,
  ...tileProvider({
    name: "triton",
    device: "gpu",
    language: TRITON,
    modules: { triton: MODULES },
    requirements: PYTHON_REQUIREMENTS,
    findRunner: () => runners.find(),
  }),
  doctor: () => healthOf("triton", examine),
  setup: (log) => setupPython(log),
  close: closeWorkers,
};
