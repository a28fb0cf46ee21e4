import { writeFile } from "node:fs/promises";
import { basename, dirname, relative, resolve } from "node:path";
import { attempt, makeFolder } from "@einkorn/runtime";
import { installPath, parseSpec, SpecError } from "@einkorn/spec";
import type { Command } from "commander";
import { specNamed } from "../arguments.ts";
import { type Outcome, UsageError } from "../outcome.ts";
import { reporting } from "../usage.ts";

const ENDING = /\.ya?ml$/i;
const SCHEMA_LINE = /^# yaml-language-server:.*\n/m;

const STARTER = `name: starter
summary: Centres each row, then scales it.
types:
  T: [f32, bf16, f16]  # the tensors of a call pick one
inputs:
  x: T[*M, N]          # *M stands for any number of leading axes
  weight: T[N] = 1     # may be left out, and then reads as 1
params:
  scale: f32 = 1
outputs:
  y: T[*M, N]
compute: |
  # One equation a line, element by element. The compiler picks the loops, and what to store.
  centre[m] = sum(x[m, n] for n in range(N)) / N
  y[m, n] = (x[m, n] - centre[m]) * weight[n] * scale
# Optional: the same in PyTorch, which \`verify --torch\` and \`bench --torch\` compare with.
reference: |
  def reference(x, weight, scale):
      y = (x - x.mean(-1, keepdim=True)) * scale
      return y if weight is None else y * weight
`;

/** Relative where Einkorn is installed in this project, so that the line holds in every clone of it. */
function schemaPath(file: string): string {
  const schema = installPath("packages/spec/schema/operator.schema.json");
  return relative(".", schema).startsWith("..") ? schema : relative(resolve(dirname(file)), schema);
}

async function create(path: string, flags: { readonly from?: string }): Promise<Outcome> {
  const file = ENDING.test(path) ? path : `${path}.yaml`;
  const name = basename(file).replace(ENDING, "");
  if (!/^[A-Za-z_]\w*$/.test(name)) {
    throw new UsageError(`"${name}" cannot name an operator. Use letters, digits and underscores, as in my_operator.`);
  }
  const model = flags.from === undefined ? STARTER : (await specNamed(flags.from)).source.replace(SCHEMA_LINE, "");
  const text = `# yaml-language-server: $schema=${schemaPath(file)}\n${model.replace(/^name *:.*/m, `name: ${name}`)}`;
  try {
    parseSpec(text, file);
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    throw new UsageError(`${file} would not be a valid spec. ${error.diagnostics[0].message} Choose another name.`);
  }
  await attempt(`write ${file}`, "Choose another name.", async () => {
    await makeFolder(dirname(file));
    await writeFile(file, text, { flag: "wx" });
  });
  const next = [`verify ${file} --watch`, `bench ${file}`, `build ${file} --python ops --out built`];
  const lines = [`Wrote ${file}. Put your equations in it, then:`, ...next.map((words) => `  npx einkorn ${words}`)];
  return { ok: true, data: { name, file }, text: lines.join("\n") };
}

export function declare(command: Command): void {
  command
    .argument("<name>", "the operator's name, or the path of the file to write")
    .option("--from <spec>", "start from a copy of this spec or built-in operator")
    .action(reporting(create));
}
