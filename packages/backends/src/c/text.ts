/** Names and users' text in generated C. */

const RESERVED = new Set(
  `alignas alignof asm auto bool break case catch char class const constexpr continue default delete do double else enum
  explicit export extern false float for friend goto if inline int long mutable namespace new noexcept nullptr operator
  private protected public register restrict return short signed sizeof static static_assert struct switch template this
  thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile
  while and or not xor compl bitand bitor and_eq or_eq not_eq xor_eq concept requires decltype consteval constinit
  errno linux unix i386 offsetof alloca stdin stdout stderr vbool vi32 vu32 vi64 vf32 vf64
  arguments call error given grid programs_stop scratch scratch_bytes`.split(/\s+/),
);

/** Headers define many macros in capitals, and types that end in `_t`. */
const LIKE_A_HEADERS = /^[A-Z][A-Z0-9_]{2,}$|_t$/;

/** The name itself, or one like it where C, C++, their headers or the runtime may have it. */
export function identifier(name: string): string {
  if (/^(_|ek_|einkorn_)/i.test(name)) return `my_${name}_`;
  return RESERVED.has(name) || LIKE_A_HEADERS.test(name) ? `${name}_` : name;
}

/** A string literal that holds exactly this text, in UTF-8. */
export function cString(text: string): string {
  const escaped = [...Buffer.from(text)].map((byte) => {
    const character = String.fromCharCode(byte);
    if (byte < 32 || byte > 126) return `\\${byte.toString(8).padStart(3, "0")}`;
    return character === '"' || character === "\\" ? `\\${character}` : character;
  });
  return `"${escaped.join("").replace(/\?(?=\?)/g, "\\077")}"`;
}

/** The lines of a comment that holds this text. Nothing in the text can end it, not even over a line's end. */
export function commentLines(text: string): string[] {
  const lines = text.split("\n").map((line) =>
    line
      .replace(/[\p{C}\p{Zl}\p{Zp}]/gu, " ")
      .replace(/\*(?=\/)|\/(?=\*)|\?(?=\?)/g, "$& ")
      .trimEnd(),
  );
  return lines.length === 1 ? [`/* ${lines[0]} */`] : ["/*", ...lines.map((line) => ` * ${line}`.trimEnd()), " */"];
}

export function indent(lines: readonly string[]): string[] {
  return lines.map((line) => `    ${line}`);
}
