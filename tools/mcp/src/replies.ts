/** The shapes of the tools' results. Each is structured, with the same as JSON text for clients that read only that. */

import { EinkornError } from "@einkorn/spec";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";

export const PAGE_CHARACTERS = 16_000;

export interface Reply {
  readonly ok: boolean;
  readonly [key: string]: unknown;
}

export const REPLY = z.looseObject({
  ok: z.boolean(),
  error: z.looseObject({ kind: z.string(), message: z.string() }).optional(),
});

export const OFFSET = z.number().int().min(0).default(0).describe("Where to start: the nextOffset of the last page");

export interface Page {
  readonly text: string;
  readonly totalCharacters: number;
  /** Missing on the last page. */
  readonly nextOffset?: number;
}

/** A page ends with a whole line, unless one line is longer than a page. */
export function pageOf(text: string, offset: number): Page {
  const most = text.slice(offset, offset + PAGE_CHARACTERS);
  if (offset + most.length >= text.length) return { text: most, totalCharacters: text.length };
  const length = most.lastIndexOf("\n") + 1 || most.length;
  return { text: most.slice(0, length), totalCharacters: text.length, nextOffset: offset + length };
}

/** A fault that the client can mend is a result with `ok: false`, as on the command line. */
export async function replying(work: () => Reply | Promise<Reply>): Promise<CallToolResult> {
  let reply: Reply;
  try {
    reply = await work();
  } catch (error) {
    if (!(error instanceof EinkornError)) throw error;
    reply = { ok: false, error: { kind: error.name, message: error.message } };
  }
  return { content: [{ type: "text", text: JSON.stringify(reply) }], structuredContent: reply, isError: !reply.ok };
}
