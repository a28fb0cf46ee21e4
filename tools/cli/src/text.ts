/** Plain text for the terminal. */

/** Columns padded with spaces. Those whose numbers are in `rightAligned` end together. */
export function table(rows: readonly (readonly string[])[], rightAligned: readonly number[] = []): string {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, column: number): string =>
    rightAligned.includes(column) ? cell.padStart(width(column)) : cell.padEnd(width(column));
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

/** A spec's free text on one line, with nothing that a terminal would obey. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\s]+/gu, " ").trim();
}
