import { basename, dirname, relative } from "node:path";
import { installPath, loadSpecs, type Spec } from "@einkorn/spec";
import { expect, test } from "vitest";

const INTRODUCTION = `# The operator library

Each operator is one YAML file under \`operators/\`, and any command takes its name in place of a path. Each has
workloads for a CPU and a GPU, and a PyTorch reference: see [verifying](verifying.md) for those keys.

Below, \`?\` marks an optional input, \`!\` a tensor that is updated in place, and params follow the \`;\`.

To add an operator, put its file in a family's folder. This page is made from the specs, by
\`npx vitest run operators-page --update\`.
`;

function signature({ tensors, params }: Spec): string {
  const given = tensors
    .filter(({ role }) => role === "input" || role === "inout")
    .map(({ name, role, optional }) => name + (role === "inout" ? "!" : optional ? "?" : ""));
  const outputs = tensors.filter(({ role }) => role === "output").map(({ name }) => name);
  const inside = [given, params.map(({ name }) => name)].map((names) => names.join(", ")).filter(Boolean);
  return `(${inside.join("; ")})${outputs.length > 0 ? ` → ${outputs.join(", ")}` : ""}`;
}

function section(family: string, specs: Spec[]): string {
  const rows = specs.map((spec) => {
    const link = `[${spec.name}](${relative(installPath("docs"), spec.file)})`;
    return `| ${link} | \`${signature(spec)}\` | ${spec.summary} |\n`;
  });
  const title = family[0].toUpperCase() + family.slice(1);
  return `## ${title}\n\n| Operator | Arguments and results | Computes |\n|---|---|---|\n${rows.join("")}`;
}

test("the page of operators matches the specs", async () => {
  const specs = loadSpecs([installPath("operators")]);
  const familyOf = (spec: Spec): string => basename(dirname(spec.file));
  const sections = [...new Set(specs.map(familyOf))].sort().map((family) =>
    section(
      family,
      specs.filter((spec) => familyOf(spec) === family),
    ),
  );
  await expect([INTRODUCTION, ...sections].join("\n")).toMatchFileSnapshot(installPath("docs/operators.md"));
});
