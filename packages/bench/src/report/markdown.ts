/** Sections as Markdown, for a pull request or a page of documentation. */

import type { Section, Table } from "./sections.ts";

/** Text on one line that Markdown shows as it is. An underscore inside a word means nothing. */
function escaped(text: string): string {
  return text
    .replace(/[\p{Cc}\s]+/gu, " ")
    .trim()
    .replace(/[\\`*[\]<>|&~$#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])/g, "\\$&");
}

function tableOf({ header, rows, numeric }: Table): string {
  const line = (cells: readonly string[]): string => `| ${cells.map(escaped).join(" | ")} |`;
  const rule = `|${header.map((_, column) => (numeric.includes(column) ? "--:" : "---")).join("|")}|`;
  return [line(header), rule, ...rows.map(line)].join("\n");
}

export function renderMarkdown(sections: readonly Section[]): string {
  const blocks = sections.flatMap(({ title, table, lines }) => [
    `### ${escaped(title)}`,
    ...(table ? [tableOf(table)] : []),
    ...lines.map(escaped),
  ]);
  return `${blocks.join("\n\n")}\n`;
}
