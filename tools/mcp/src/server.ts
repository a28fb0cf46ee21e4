/** The Model Context Protocol server, on standard input and output. */

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { version } from "../../../package.json";
import { addAuthoringTools } from "./authoring.ts";
import { addManualTools } from "./manual.ts";
import { Workspace } from "./workspace.ts";

export interface ServerOptions {
  /** Offers the manual alone. */
  readonly readOnly?: boolean;
  readonly allowPython?: boolean;
}

const ABOUT =
  "Einkorn turns the mathematics of a tensor operator, written in YAML, into fast kernels. " +
  "Read the page `language` before you write a spec, and search for a built-in operator that is like yours.";
const STEPS = "Then use write_spec until it reports no fault, verify, bench and build.";

export async function serve(folder: string, { readOnly, allowPython = false }: ServerOptions): Promise<void> {
  const server = new McpServer({ name: "einkorn", version }, { instructions: readOnly ? ABOUT : `${ABOUT} ${STEPS}` });
  addManualTools(server);
  if (!readOnly) addAuthoringTools(server, new Workspace(folder), allowPython);
  // Closing cancels the commands that are running, which would otherwise outlive the client.
  const close = (): void => void server.close().finally(() => process.stdin.destroy());
  process.stdin.once("end", close);
  process.once("SIGTERM", close);
  await server.connect(new StdioServerTransport());
}
