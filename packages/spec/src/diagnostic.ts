/** Faults in a spec file, each with its place. */

import { codeFrameColumns } from "@babel/code-frame";
import { EinkornError } from "./errors.ts";
import type { Place } from "./operator.ts";

export interface Diagnostic extends Place {
  readonly message: string;
  /** The line itself, with a mark under the fault. */
  readonly frame: string;
}

const FRAME_WIDTH = 160;

/** `line` is the text of the line that `place` names, and `length` is how much of it is at fault. */
export function createDiagnostic(place: Place, message: string, line: string, length: number): Diagnostic {
  const skipped = line.length > FRAME_WIDTH ? Math.max(0, place.column - FRAME_WIDTH / 2) : 0;
  const shown = line.slice(skipped, skipped + FRAME_WIDTH).replace(/[^\P{Cc}\t]|[\u2028\u2029]/gu, "\ufffd");
  const column = place.column - skipped;
  const end = Math.max(column, Math.min(column + length, shown.length + 1));
  const location = { start: { line: place.line, column }, end: { line: place.line, column: end } };
  const frame = codeFrameColumns("\n".repeat(place.line - 1) + shown, location, { linesAbove: 0, linesBelow: 0 });
  return { ...place, message, frame };
}

export function formatDiagnostic({ file, line, column, message, frame }: Diagnostic): string {
  return `${file}:${line}:${column}: ${message}\n${frame}`;
}

/** A spec that was refused, with every fault that was found in it. */
export class SpecError extends EinkornError {
  override name = "SpecError";
  readonly diagnostics: readonly Diagnostic[];

  constructor(diagnostics: readonly Diagnostic[]) {
    super(diagnostics.map(formatDiagnostic).join("\n\n"));
    this.diagnostics = diagnostics;
  }
}
