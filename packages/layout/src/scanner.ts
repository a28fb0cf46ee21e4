/** What the readers of layouts, DTL and MLIR share: a cursor over text, and faults that know their place. */

/** Offsets into a text. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A fault that the user can mend. Whoever holds the text turns `at` into a line and a column. */
export class LayoutError extends Error {
  override name = "LayoutError";

  constructor(
    message: string,
    readonly at?: Span,
  ) {
    super(message);
  }
}

/** Runs `work`, and gives a fault that has no place this one. */
export function placed<T>(at: Span, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof LayoutError && !error.at ? new LayoutError(error.message, at) : error;
  }
}

export const MOST_NESTING = 64;
export const NAME = /[A-Za-z_]\w*/y;

/** White space, and comments as C writes them. */
const SPACE = /\s+|\/\/.*|\/\*[\s\S]*?\*\//y;

export class Scanner {
  /** Where the next token starts, and where the last one ended. */
  start = 0;
  end = 0;
  private depth = 0;

  constructor(
    readonly text: string,
    private readonly space = SPACE,
  ) {
    this.advance(0);
  }

  advance(length: number): void {
    this.end = this.start + length;
    this.start = this.end;
    for (let space = this.peek(this.space); space; space = this.peek(this.space)) this.start += space.length;
  }

  get done(): boolean {
    return this.start >= this.text.length;
  }

  /** A pattern must be sticky. A string that ends in a letter matches only a whole word. */
  peek(token: string | RegExp): string | undefined {
    if (typeof token !== "string") {
      token.lastIndex = this.start;
      return token.exec(this.text)?.[0];
    }
    const runsOn = /\w$/.test(token) && /\w/.test(this.text[this.start + token.length] ?? "");
    return this.text.startsWith(token, this.start) && !runsOn ? token : undefined;
  }

  take(token: string | RegExp): string | undefined {
    const found = this.peek(token);
    if (found !== undefined) this.advance(found.length);
    return found;
  }

  expect(token: string | RegExp, wanted = `\`${token}\``): string {
    return this.take(token) ?? this.unexpected(wanted);
  }

  expectEnd(): void {
    if (!this.done) this.unexpected("the end of the text");
  }

  unexpected(wanted: string): never {
    const next = this.peek(/\w{1,40}|[\s\S]/uy) ?? "";
    if (next === "\0" || next === "\ufffd") this.fail("This is not UTF-8 text. Save the file as UTF-8.");
    const found = this.done ? "the text ends" : `found \`${next}\``;
    const start = this.done ? this.end : this.start;
    return this.fail(`Expected ${wanted}, but ${found}.`, { start, end: start + Math.max(1, next.length) });
  }

  fail(message: string, at: Span = { start: this.start, end: this.start + 1 }): never {
    throw new LayoutError(message, at);
  }

  /** From `start` to the end of the last token. */
  since(start: number): Span {
    return { start, end: this.end };
  }

  nested<T>(read: () => T): T {
    if (++this.depth > MOST_NESTING) this.fail(`This nests more than ${MOST_NESTING} deep.`);
    const result = read();
    this.depth--;
    return result;
  }

  /** Items with commas between them, up to and with `close`. A last comma is allowed. */
  list<T>(close: string, read: () => T): T[] {
    const items: T[] = [];
    while (!this.take(close)) {
      items.push(this.nested(read));
      if (!this.peek(close)) this.expect(",", `\`,\` or \`${close}\``);
    }
    return items;
  }
}
