/** The tools that work in the server's folder. Most are commands of the command line, with the same JSON. */

import { EinkornError, LIMITS } from "@einkorn/spec";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { ServerNotification, ServerRequest } from "@modelcontextprotocol/sdk/types.js";
import pLimit from "p-limit";
import { z } from "zod";
import { runCommand } from "./command-line.ts";
import { OFFSET, PAGE_CHARACTERS, pageOf, REPLY, type Reply, replying } from "./replies.ts";
import type { Workspace } from "./workspace.ts";

type Request = RequestHandlerExtra<ServerRequest, ServerNotification>;
type Flags = Readonly<Record<string, string | number | boolean | undefined>>;

const SPEC = z.string().min(1).describe("A YAML file or a folder inside the server's folder, or a built-in operator");
const SPECS = z.array(SPEC).min(1);
const DTYPE = z.string().optional().describe("The type for every type variable that takes it, such as f32");
const TORCH = z.boolean().optional().describe("Runs the spec's Python reference. Needs a server with --allow-python");
const GRADIENT = z.boolean().optional().describe("Of the derived gradient, in place of the operator");
const PROVIDER = {
  provider: z.string().optional().describe("c (the default), triton, or another that doctor lists"),
  target: z.string().optional().describe("The hardware to compile for, such as host or h100"),
  deterministic: z.boolean().optional().describe("The same bits on every run and in every batch"),
};

/** What `bench` says of many operators is too long for one reply, and all of it is in results.json. */
function shortened(reply: Reply): Reply {
  if (JSON.stringify(reply).length <= PAGE_CHARACTERS) return reply;
  return { ...reply, operators: undefined, note: "The operators are in files.results. Use read_file." };
}

export function addAuthoringTools(server: McpServer, workspace: Workspace, allowPython: boolean): void {
  // One command at a time, so that none disturbs a benchmark.
  const inTurn = pLimit(1);

  const command = (name: string, operands: readonly string[], flags: Flags, request: Request): Promise<Reply> => {
    if (flags.torch && !allowPython) {
      throw new EinkornError(
        "`torch` runs the spec's Python, which this server may not. Start it with --allow-python.",
      );
    }
    const { target } = flags;
    const checked = { ...flags, target: typeof target === "string" ? workspace.inside(target) : undefined };
    const options = Object.entries(checked).flatMap(([flag, value]: [string, Flags[string]]) =>
      value === undefined || value === false ? [] : value === true ? `--${flag}` : `--${flag}=${value}`,
    );
    const progressToken = request._meta?.progressToken;
    let progress = 0;
    const onProgress = (message: string): void => {
      if (progressToken === undefined) return;
      const params = { progressToken, progress: ++progress, message };
      request.sendNotification({ method: "notifications/progress", params }).catch(() => undefined);
    };
    const words = [name, ...options, "--", ...operands.map((operand) => workspace.inside(operand))];
    return inTurn(() => runCommand(workspace, words, { signal: request.signal, onProgress }));
  };

  const tool = <Shape extends z.ZodRawShape>(
    name: string,
    effect: "reads" | "writes",
    description: string,
    shape: Shape,
    work: (input: z.output<z.ZodObject<Shape>>, request: Request) => Promise<Reply>,
  ): void => {
    const annotations = { readOnlyHint: effect === "reads", openWorldHint: false };
    const inputSchema: z.ZodType = z.strictObject(shape);
    server.registerTool(name, { description, inputSchema, outputSchema: REPLY, annotations }, (input, request) =>
      replying(() => work(input as z.output<z.ZodObject<Shape>>, request)),
    );
  };

  tool(
    "write_spec",
    "writes",
    "Saves a spec, faulty or not, and checks it. Each fault comes with its line and column.",
    { path: z.string().min(1).describe("Such as my_operator.yaml"), text: z.string().max(LIMITS.fileBytes) },
    async ({ path, text }, request) => command("check", [await workspace.writeSpec(path, text)], {}, request),
  );
  tool(
    "read_file",
    "reads",
    "Reads a page of a text file in the server's folder: a spec, generated source, or results.json.",
    { path: z.string().min(1), offset: OFFSET },
    async ({ path, offset }) => ({ ok: true, ...pageOf(await workspace.read(path), offset) }),
  );
  tool("check", "reads", "Reports every fault in specs, with its place.", { specs: SPECS }, ({ specs }, request) =>
    command("check", specs, {}, request),
  );
  tool(
    "explain",
    "reads",
    "Says what the compiler fused, split, skipped and stored. With `stage`, gives a page of the program after that pass.",
    {
      spec: SPEC,
      ...PROVIDER,
      dtype: DTYPE,
      gradient: GRADIENT,
      stage: z.string().optional().describe("One of the result's stages. `source` is the generated code"),
      offset: OFFSET,
    },
    async ({ spec, offset, ...flags }, request) => {
      const { code, ...reply } = await command("explain", [spec], flags, request);
      return typeof code === "string" ? { ...reply, ...pageOf(code, offset) } : reply;
    },
  );
  tool(
    "build",
    "writes",
    "Writes standalone source, and with `python` an importable package. Read the files with read_file.",
    { specs: SPECS, ...PROVIDER, out: z.string().default("build/kernels"), python: z.string().optional() },
    ({ specs, out, ...flags }, request) =>
      command("build", specs, { ...flags, out: workspace.outputFolder(out) }, request),
  );
  tool(
    "verify",
    "writes",
    "Compares the kernels with the reference evaluator. A mismatch gives the worst element and the smallest failing call.",
    {
      specs: SPECS,
      ...PROVIDER,
      gradient: GRADIENT,
      quick: z.boolean().optional(),
      seed: z.number().int().min(0).optional(),
      torch: TORCH,
    },
    ({ specs, ...flags }, request) => command("verify", specs, flags, request),
  );
  tool(
    "bench",
    "writes",
    "Verifies, then times, and writes results.json and report.html. It may take minutes, and reports its progress.",
    {
      specs: SPECS,
      ...PROVIDER,
      out: z.string().default("build/bench"),
      backward: z.boolean().optional().describe("Times the forward and backward passes together"),
      workload: z.string().optional().describe("Only the workload of this number, from 1, or with this in its name"),
      dtype: DTYPE,
      torch: TORCH,
    },
    async ({ specs, out, ...flags }, request) =>
      shortened(await command("bench", specs, { ...flags, out: workspace.outputFolder(out) }, request)),
  );
  tool(
    "doctor",
    "reads",
    "Says which providers can run here, and how to mend the others.",
    { providers: z.array(z.string()).default([]) },
    ({ providers }, request) => command("doctor", providers, {}, request),
  );
}
