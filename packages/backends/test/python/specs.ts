import { loadSpecs, parseSpec, type Spec } from "@einkorn/spec";

const OWN = [
  `name: accumulate
inouts:
  total: f32[N]
inputs:
  x: f32[N]
compute: total[n] = total[n] + x[n]
`,
  `name: truncated
inputs:
  x: f32[N]
outputs:
  y: f32[N]
compute: y[n] = bitcast(f32, u32(bitcast(u32, x[n]) & 0xffff0000))
`,
  `name: windows
inputs:
  x: f32[*M, 2 * N]
params:
  step: i64
  width: i64 = min(N, 4)
outputs:
  y: f32[*M, Count]
requires:
  - step > 0
compute: |
  Count = (2 * N - width) // step + 1
  y[m, i] = max(x[m, i * step + j] for j in range(width))
`,
];

/** The operators that torch_checks.py and sharded_checks.py call. Built-in ones are narrowed, to build quickly. */
export function checkedSpecs(): Spec[] {
  const names = ["add_rms_norm", "layer_norm", "matmul", "attention", "embedding", "batch_norm"];
  const builtIn = loadSpecs(names).map(
    ({ source }) =>
      source
        .replace("[bf16, f16, f32]", "[f32]")
        .replace("requires:\n  - H", "requires:\n  - D <= 16\n  - H")
        .split("\nworkloads:")[0],
  );
  return [...builtIn, ...OWN].map((text) => parseSpec(text));
}
