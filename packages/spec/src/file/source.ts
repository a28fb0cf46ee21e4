/** The text of a spec file, and the faults found in it so far. */

import { LayoutError } from "@einkorn/layout";
import { createDiagnostic, SpecError } from "../diagnostic.ts";
import type { Place } from "../operator.ts";
import type { Span } from "../syntax/ast.ts";

export interface Fault {
  readonly at: Span;
  readonly message: string;
}

export type Report = (at: Span, message: string) => void;

/** A string of the YAML document, which knows where each of its characters stands in the file. */
export interface Snippet {
  readonly text: string;
  span(start: number, end: number): Span;
}

const MOST_FAULTS = 100;

export class Source {
  readonly file: string;
  readonly text: string;
  readonly faults: Fault[] = [];
  private readonly lineStarts: number[];

  constructor(text: string, file: string) {
    this.file = file;
    this.text = text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
    this.lineStarts = [0, ...Array.from(this.text.matchAll(/\n/g), (match) => match.index + 1)];
  }

  readonly report: Report = (at, message) => {
    this.faults.push({ at, message });
  };

  place(offset: number): Place {
    let [low, high] = [0, this.lineStarts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.lineStarts[middle] <= offset) low = middle;
      else high = middle - 1;
    }
    return { file: this.file, line: low + 1, column: offset - this.lineStarts[low] + 1 };
  }

  lineAt(offset: number): string {
    const { line } = this.place(offset);
    return this.text.slice(this.lineStarts[line - 1], (this.lineStarts[line] ?? this.text.length + 1) - 1);
  }

  /** What stands at `at`, on one line. */
  quote(at: Span): string {
    return this.text.slice(at.start, at.end).replace(/\s+/g, " ");
  }

  /** The faults, each once and in the order of the file. */
  error(faults: readonly Fault[] = this.faults): SpecError {
    const distinct = new Map(faults.map((fault) => [`${fault.at.start} ${fault.message}`, fault]));
    const shown = [...distinct.values()].sort((a, b) => a.at.start - b.at.start).slice(0, MOST_FAULTS);
    return new SpecError(
      shown.map(({ at, message }) =>
        createDiagnostic(this.place(at.start), message, this.lineAt(at.start), at.end - at.start),
      ),
    );
  }

  /** Runs work on this text by the layout package, whose faults then get a line and a column. */
  locating<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof LayoutError)) throw error;
      throw this.error([{ at: error.at ?? { start: 0, end: 1 }, message: error.message }]);
    }
  }

  stopOnFaults(): void {
    if (this.faults.length > 0) throw this.error();
  }

  /** Lines `text` up with `within`, from which YAML made it by dropping quotes, indentation and escapes. */
  snippet(text: string, within: Span): Snippet {
    const offsets = new Int32Array(text.length + 1);
    let next = within.start;
    for (let index = 0; index < text.length; index++) {
      const isVisible = text[index] > " ";
      if (isVisible) while (next < within.end && this.text[next] !== text[index]) next++;
      offsets[index] = next;
      if (isVisible && next < within.end) next++;
    }
    offsets[text.length] = next;
    const span = (start: number, end: number): Span => ({
      start: offsets[start],
      end: offsets[Math.min(Math.max(start, end - 1), text.length)] + 1,
    });
    return { text, span };
  }
}
