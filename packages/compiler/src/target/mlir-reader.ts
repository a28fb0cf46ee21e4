/** Reads MLIR's attributes. Those that DLTI gives no meaning are kept as text. */

import { LayoutError, Scanner } from "@einkorn/layout";
import { type Attribute, type Entry, FLOAT_TYPE, INTEGER_TYPE, mapOf } from "./system.ts";

const STRING = /"(?:[^"\\\n]|\\.)*"/y;
const WORD = /[#!@]?[A-Za-z_][\w.$]*/y;
const NUMBER = /-?(?:0x[\da-fA-F]+|\d+(?:\.\d*(?:[eE][+-]?\d+)?)?)/y;
const DLTI_MAP = /#dlti\.(?:dl_spec|map|target_device_spec|target_system_spec)\b/y;
const CLOSERS: Readonly<Record<string, string>> = { "<": ">", "(": ")", "[": "]", "{": "}" };
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", '"': '"', "\\": "\\" };
const MOST_ALIAS_USES = 200;
const MOST_ALIGNMENTS = 16;

export class MlirReader extends Scanner {
  /** Where the text of each alias starts. */
  private readonly aliases = new Map<string, number>();
  private aliasUses = 0;

  readAliases(): void {
    for (let name = this.take(/[#!][\w$]+(?=\s*=)/y); name; name = this.take(/[#!][\w$]+(?=\s*=)/y)) {
      this.expect("=");
      const { start } = this;
      this.attribute();
      this.aliases.set(name, start);
    }
  }

  /** MLIR escapes each byte of UTF-8 apart. */
  string(): string {
    const { start } = this;
    const parts = this.expect(STRING, "a string")
      .slice(1, -1)
      .split(/\\([\da-fA-F]{2}|.)/);
    const bytes = parts.map((part, at) => {
      if (at % 2 === 0) return Buffer.from(part);
      if (part.length === 2) return Buffer.from(part, "hex");
      return Buffer.from(ESCAPES[part] ?? this.fail(`MLIR has no escape \`\\${part}\`.`, this.since(start)));
    });
    return Buffer.concat(bytes).toString();
  }

  /** The name of an entry of a dictionary. */
  name(): string {
    return this.peek(STRING) ? this.string() : this.expect(WORD, "the name of an attribute");
  }

  skipBrackets(): void {
    const close = CLOSERS[this.expect(/[<([{]/y, "an opening bracket")];
    while (!this.take(close)) {
      if (this.peek(/[<([{]/y)) this.nested(() => this.skipBrackets());
      else if (!this.take(STRING)) this.expect(/->|>=|[^<>()[\]{}"\s-]+|-/y, `\`${close}\``);
    }
  }

  /** Any type or attribute. */
  private verbatim(): Attribute & { kind: "mlir" } {
    const { start } = this;
    if (!this.peek(/[({]/y)) this.expect(WORD, "a value");
    if (this.peek(/[({]/y) ? this.start === start : this.peek("<")) this.skipBrackets();
    if (this.take(/->|:/y)) this.nested(() => this.verbatim());
    return { kind: "mlir", value: this.text.slice(start, this.end), at: this.since(start) };
  }

  private number(): Attribute {
    const { start } = this;
    const written = this.expect(NUMBER);
    const isFloat = written.includes(".");
    const type = this.take(":") ? this.expect(WORD, "a type") : isFloat ? "f64" : "i64";
    const at = this.since(start);
    if (isFloat && FLOAT_TYPE.test(type)) return { kind: "float", value: Number(written), type, at };
    if (!isFloat && INTEGER_TYPE.test(type)) {
      return { kind: "integer", value: written[0] === "-" ? -BigInt(written.slice(1)) : BigInt(written), type, at };
    }
    if (isFloat ? !INTEGER_TYPE.test(type) : written.startsWith("0x"))
      return { kind: "mlir", value: `${written} : ${type}`, at };
    return this.fail(`\`${written}\` is no value of \`${type}\`.`, at);
  }

  private entry(): Entry {
    const isWhole = this.take("#dlti.dl_entry") && this.expect("<");
    const { start } = this;
    const isType = !this.peek(STRING);
    if (isType && !this.peek(/[!A-Za-z]/y)) this.unexpected("a key, which is a string or a type");
    const key = isType ? this.verbatim().value : this.string();
    const at = this.since(start);
    this.expect(isWhole ? "," : "=");
    const value = this.attribute();
    if (isWhole) this.expect(">");
    return { key, isType, at, value: isType ? asAlignments(value) : value };
  }

  private aliased(name: string): Attribute {
    const at = this.since(this.end - name.length);
    const start = this.aliases.get(name) ?? this.fail(`The alias \`${name}\` is not defined.`, at);
    if (++this.aliasUses > MOST_ALIAS_USES) this.fail(`Aliases are used more than ${MOST_ALIAS_USES} times.`, at);
    const resume = { start: this.start, end: this.end };
    this.start = start;
    const value = this.nested(() => this.attribute());
    Object.assign(this, resume);
    return value;
  }

  attribute(): Attribute {
    const { start } = this;
    if (this.peek(STRING)) return { kind: "string", value: this.string(), at: this.since(start) };
    if (this.peek(NUMBER)) return this.number();
    if (this.peek(/(true|false)\b/y)) return { kind: "bool", value: this.take(WORD) === "true", at: this.since(start) };
    if (this.take("[")) return { kind: "list", items: this.list("]", () => this.attribute()), at: this.since(start) };
    if (this.peek("#dlti.dl_entry")) return mapOf([this.nested(() => this.entry())], this.since(start));
    if (this.take(DLTI_MAP)) {
      this.expect("<");
      return mapOf(
        this.list(">", () => this.entry()),
        this.since(start),
      );
    }
    const alias = this.take(/#[\w$]+(?![\w$.<])/y);
    return alias ? this.aliased(alias) : this.verbatim();
  }
}

/** A type's alignments, `dense<[32, 64]> : vector<2xi64>`, are a list of integers. */
function asAlignments(value: Attribute): Attribute {
  const pattern = /^dense<\[?(\d+(?:,\d+)*)\]?>:vector<(\d+)xi64>$/;
  const [, numbers, count] = (value.kind === "mlir" && pattern.exec(value.value.replace(/\s/g, ""))) || [];
  if (!numbers || Number(count) > MOST_ALIGNMENTS) return value;
  const { at } = value;
  const listed = numbers.includes(",") ? numbers.split(",") : Array<string>(Number(count)).fill(numbers);
  return { kind: "list", items: listed.map((each) => ({ kind: "integer", value: BigInt(each), type: "i64", at })), at };
}

/** Whether the text is one whole attribute or type, so that it can be printed among others. */
export function isMlirAttribute(text: string): boolean {
  const reader = new MlirReader(text);
  try {
    reader.attribute();
  } catch (error) {
    if (error instanceof LayoutError) return false;
    throw error;
  }
  return reader.end === text.length;
}
