/** Names and text in generated Python. */

import { EinkornError, type Scalar } from "@einkorn/spec";

const KEYWORDS = new Set(
  `False None True __debug__ and as assert async await break class continue def del elif else except finally for from
  global if import in is lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);

/** Hands out identifiers that differ from each other, from Python's keywords and from the reserved words. */
export class PythonNames {
  private readonly taken: Set<string>;
  private readonly given = new Map<string, string>();

  constructor(reserved: Iterable<string> = []) {
    this.taken = new Set([...KEYWORDS, ...reserved]);
  }

  /** The identifier that stands for `name`: the same one on every call. */
  of(name: string): string {
    const identifier = this.given.get(name) ?? this.fresh(name);
    this.given.set(name, identifier);
    return identifier;
  }

  /** An identifier like `hint` that is not yet in use. */
  fresh(hint: string): string {
    let identifier = this.taken.has(hint) ? `${hint}_` : hint;
    for (let count = 2; this.taken.has(identifier); count++) identifier = `${hint}_${count}`;
    this.taken.add(identifier);
    return identifier;
  }
}

/** The name by which callers know an operator: its own, with `_` added to a keyword. */
export function publicName(name: string): string {
  return KEYWORDS.has(name) ? `${name}_` : name;
}

/** Generated packages import these, so a package of the same name would hide them. */
const DEPENDENCIES = new Set(["torch", "triton", "numpy", "cuda"]);

/** Why `name` cannot name a generated package, if it cannot. */
export function packageNameFault(name: string): string | undefined {
  if (!/^[A-Za-z](\w*[A-Za-z0-9])?$/.test(name)) return 'Use letters, digits and inner underscores, as in "my_ops".';
  if (KEYWORDS.has(name)) return "That is a Python keyword, so it could not be imported.";
  if (DEPENDENCIES.has(name)) return "That would hide a module that the package imports.";
  return undefined;
}

export function checkPackageName(name: string): void {
  const fault = packageNameFault(name);
  if (fault) throw new EinkornError(`${JSON.stringify(name)} cannot name a Python package. ${fault}`);
}

const UNPRINTABLE = /[\p{C}\p{Zl}\p{Zp}]/gu;

function escapeUnprintable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16);
    return code.length > 4 ? `\\U${code.padStart(8, "0")}` : `\\u${code.padStart(4, "0")}`;
  });
}

/** A string literal that holds exactly this text. */
export function pythonString(text: string): string {
  return `"${escapeUnprintable(text.replace(/[\\"]/g, "\\$&"))}"`;
}

/** The lines of a docstring that holds this text, not indented. */
export function docstringLines(text: string): string[] {
  const lines = text.split("\n").map((line) => pythonString(line.trimEnd()).slice(1, -1));
  return lines.length === 1 ? [`"""${lines[0]}"""`] : [`"""${lines[0]}`, ...lines.slice(1), '"""'];
}

/** The lines of a comment that holds this text. */
export function commentLines(text: string): string[] {
  return text.split(/\r?\n/).map((line) => `# ${line.replace(UNPRINTABLE, " ")}`.trimEnd());
}

/** A bigint becomes an `int`, and a number a `float`. */
export function pythonLiteral(value: Scalar): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "bigint") return String(value);
  if (Number.isNaN(value)) return 'float("nan")';
  if (!Number.isFinite(value)) return value > 0 ? 'float("inf")' : 'float("-inf")';
  const text = Object.is(value, -0) ? "-0" : String(value);
  return /[.e]/.test(text) ? text : `${text}.0`;
}

export function pythonTuple(items: readonly string[]): string {
  return items.length === 1 ? `(${items[0]},)` : `(${items.join(", ")})`;
}

export function indent(lines: readonly string[]): string[] {
  return lines.map((line) => (line === "" ? line : `    ${line}`));
}
