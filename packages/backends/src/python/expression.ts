/** Python expressions, with brackets only where they are needed or help the reader. */

/** `loose` operators are bracketed whenever they are an operand. */
const LEVELS = { loose: 0, sum: 1, product: 2, atom: 3 } as const;

export interface Code {
  readonly text: string;
  readonly level: keyof typeof LEVELS;
}

export function atom(text: string): Code {
  return { text, level: text.startsWith("-") ? "product" : "atom" };
}

export function loose(text: string): Code {
  return { text, level: "loose" };
}

/** The text, safe as an operand of an operator of this level. */
export function operand(code: Code, level: keyof typeof LEVELS = "atom"): string {
  return LEVELS[code.level] < LEVELS[level] ? `(${code.text})` : code.text;
}

export function call(name: string, ...args: readonly (Code | string)[]): Code {
  return atom(`${name}(${args.map((arg) => (typeof arg === "string" ? arg : arg.text)).join(", ")})`);
}

export function infix(left: Code, sign: string, right: Code): Code {
  if (sign === "+" || sign === "-") {
    return { text: `${operand(left, "sum")} ${sign} ${operand(right, "product")}`, level: "sum" };
  }
  if (["*", "/", "//", "%"].includes(sign)) {
    return { text: `${operand(left, "product")} ${sign} ${operand(right)}`, level: "product" };
  }
  const level = ["<", "<=", "==", "!=", ">="].includes(sign) ? "sum" : "atom";
  return loose(`${operand(left, level)} ${sign} ${operand(right, level)}`);
}

export function prefix(sign: string, code: Code): Code {
  return sign === "not" ? loose(`not ${operand(code)}`) : { text: `${sign}${operand(code)}`, level: "product" };
}

/** The operations that Python and its array libraries spell alike. */
export const INFIX_SIGNS: Readonly<Partial<Record<string, string>>> = {
  add: "+",
  sub: "-",
  mul: "*",
  div: "/",
  and: "&",
  or: "|",
  xor: "^",
  shl: "<<",
  shr: ">>",
  lt: "<",
  le: "<=",
  eq: "==",
  ne: "!=",
};

const LINE_WIDTH = 116;

/** A call or definition on one line if it fits, and otherwise with its items wrapped beneath. */
export function wrapped(opening: string, items: readonly string[], closing: string): string[] {
  const whole = `${opening}${items.join(", ")}${closing}`;
  if (whole.length <= LINE_WIDTH - 8) return [whole];
  const lines: string[] = [];
  for (const item of items) {
    const last = lines.at(-1);
    if (last && last.length + item.length < LINE_WIDTH - 10) lines[lines.length - 1] = `${last} ${item},`;
    else lines.push(`    ${item},`);
  }
  return [opening, ...lines, closing];
}
