/** Draws a layout as a grid: the first mode runs down, the others across, and each cell shows its offset. */

import { LayoutError } from "../scanner.ts";
import { flatten, type Layout, modesOf, printShape, sizeOf } from "./layout.ts";
import { offsetAt, plainLayoutOf, type Swizzled } from "./swizzle.ts";
import { printValue } from "./value.ts";

const MOST_CELLS = 16384;
const [ROW, CHARACTER, MARGIN] = [24, 8, 40];

export function drawLayout(given: Layout | Swizzled): string {
  const layout = plainLayoutOf(given);
  const count = sizeOf(layout.shape);
  if (typeof count !== "number" || count > MOST_CELLS)
    throw new LayoutError(`A drawing needs known sizes, and at most ${MOST_CELLS} elements.`);
  const modes = modesOf(layout);
  const rows = modes.length > 1 ? Number(sizeOf(modes[0].shape)) : 1;
  const offsets = Array.from({ length: count }, (_, at) => offsetAt(given, at));
  const title = printValue(given);
  const cell =
    CHARACTER * (2 + Math.max(String(count / rows).length, ...offsets.map((offset) => printShape(offset).length)));
  const [width, height] = [
    MARGIN + Math.max((count / rows) * cell, title.length * CHARACTER) + 8,
    MARGIN + 8 + rows * ROW + 8,
  ];
  const label = (x: number, y: number, text: string | number, more = ""): string =>
    `<text x="${x}" y="${y + 16}"${more}>${text}</text>`;
  const cells = offsets.map((offset, at) => {
    const [x, y] = [MARGIN + Math.floor(at / rows) * cell, MARGIN + 8 + (at % rows) * ROW];
    // Offsets that are equal modulo 8 share a colour, which shows how a swizzle spreads a column over banks.
    const hue = 45 * (Math.abs(Number(flatten(offset)[0]) || 0) % 8);
    const box = `<rect x="${x}" y="${y}" width="${cell}" height="${ROW}" fill="hsl(${hue},70%,88%)" stroke="#555"/>`;
    return box + label(x + cell / 2, y, printShape(offset));
  });
  const escaped = title.replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="monospace" font-size="13" text-anchor="middle">`,
    `<title>${escaped}</title><rect width="100%" height="100%" fill="white"/>`,
    label(MARGIN, 0, escaped, ' text-anchor="start"'),
    ...Array.from({ length: count / rows }, (_, at) => label(MARGIN + (at + 0.5) * cell, ROW, at, ' fill="#777"')),
    ...Array.from({ length: rows }, (_, at) => label(MARGIN / 2, MARGIN + 8 + at * ROW, at, ' fill="#777"')),
    ...cells,
    "</svg>\n",
  ].join("\n");
}
