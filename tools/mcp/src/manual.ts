/** The tools that search and read what ships with Einkorn: the manual, and the specs of the library. */

import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { builtInSpecs, EinkornError, installPath, nearestName } from "@einkorn/spec";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import MiniSearch from "minisearch";
import { z } from "zod";
import { OFFSET, pageOf, REPLY, type Reply, replying } from "./replies.ts";

const EXCERPT_CHARACTERS = 400;

interface Section {
  readonly id: number;
  readonly page: string;
  readonly heading: string;
  readonly offset: number;
  readonly text: string;
}

/** The text of each page by its name, such as `language` or `operators/NAME`. */
function readPages(): Map<string, string> {
  const docs = readdirSync(installPath("docs")).filter((name) => name.endsWith(".md"));
  const files = [
    ["readme", installPath("README.md")],
    ...docs.map((name) => [basename(name, ".md"), installPath("docs", name)]),
    ...[...builtInSpecs()].map(([name, file]) => [`operators/${name}`, file]),
  ];
  return new Map(files.map(([page, file]) => [page, readFileSync(file, "utf8")]));
}

/** A spec is one section. In Markdown, a `#` inside a fence is a comment and starts none. */
function sectionsOf(page: string, text: string): Omit<Section, "id">[] {
  if (page.startsWith("operators/")) return [{ page, heading: basename(page), offset: 0, text }];
  const headings = [...text.matchAll(/^```.*?^```|^#+ ([^\n]*)/gms)].filter((match) => match[1] !== undefined);
  return headings.map(({ 1: heading, index }, at) => {
    return { page, heading, offset: index, text: text.slice(index, headings[at + 1]?.index) };
  });
}

class Manual {
  readonly pages = readPages();
  private readonly sections: Section[] = [...this.pages]
    .flatMap(([page, text]) => sectionsOf(page, text))
    .map((section, id) => ({ ...section, id }));
  private readonly index = new MiniSearch<Section>({
    fields: ["heading", "text"],
    tokenize: (text) => text.split(/[^\p{L}\p{N}]+/u),
    searchOptions: { boost: { heading: 3 }, prefix: (term) => term.length > 3, fuzzy: 0.15 },
  });

  constructor() {
    this.index.addAll(this.sections);
  }

  search(query: string, limit: number): Reply {
    const results = this.index
      .search(query)
      .slice(0, limit)
      .map(({ id, terms }) => {
        const { page, heading, offset, text } = this.sections[id];
        const found = Math.max(0, text.toLowerCase().indexOf(terms[0]));
        const start = text.lastIndexOf("\n", found) + 1;
        return { page, heading, offset, excerpt: text.slice(start, start + EXCERPT_CHARACTERS) };
      });
    return { ok: true, results };
  }

  read(name: string | undefined, offset: number): Reply {
    if (name === undefined) return { ok: true, pages: [...this.pages.keys()] };
    const bare = name.replace(/^docs\/|\.(md|yaml)$/g, "").toLowerCase();
    const page = this.pages.has(bare) ? bare : `operators/${bare}`;
    const text = this.pages.get(page);
    if (text !== undefined) return { ok: true, page, ...pageOf(text, offset) };
    const nearest = nearestName(
      bare,
      [...this.pages.keys()].map((known) => basename(known)),
    );
    const hint = nearest ? `Did you mean "${nearest}"?` : "Leave out `page` for a list.";
    throw new EinkornError(`The manual has no page "${name}". ${hint}`);
  }
}

export function addManualTools(server: McpServer): void {
  const manual = new Manual();
  const common = { outputSchema: REPLY, annotations: { readOnlyHint: true, openWorldHint: false } };
  server.registerTool(
    "search_manual",
    {
      ...common,
      description:
        "Searches the manual and the built-in operators' specs. Pass a result's page and offset to read_manual.",
      inputSchema: { query: z.string().min(1).max(500), limit: z.number().int().min(1).max(30).default(8) },
    },
    ({ query, limit }) => replying(() => manual.search(query, limit)),
  );
  server.registerTool(
    "read_manual",
    {
      ...common,
      description: "Reads a page of the manual, such as `language`, or a built-in spec, as `operators/NAME`.",
      inputSchema: { page: z.string().optional().describe("Leave it out to list the pages"), offset: OFFSET },
    },
    ({ page, offset }) => replying(() => manual.read(page, offset)),
  );
}
