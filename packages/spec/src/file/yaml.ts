/** YAML text to a tree, with messages for the ways in which YAML spoils an entry. */

import { Composer, type CST, type Document, isAlias, isScalar, Lexer, Parser, visit, type YAMLError } from "yaml";
import { LIMITS } from "../limits.ts";
import type { Span } from "../syntax/ast.ts";
import type { Source } from "./source.ts";

export function spanOf(node: { readonly range?: readonly number[] | null } | null | undefined): Span {
  return { start: node?.range?.[0] ?? 0, end: node?.range?.[1] ?? 0 };
}

/** Feeds the parser one token at a time, so that deep nesting is refused before anything recurses into it. */
function parseTokens(source: Source): CST.Token[] {
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  for (const lexeme of new Lexer().lex(source.text)) {
    tokens.push(...parser.next(lexeme));
    if (parser.stack.length > LIMITS.yamlNesting) {
      const at = { start: Math.max(0, parser.offset - 1), end: parser.offset };
      throw source.error([{ at, message: `The YAML nests more than ${LIMITS.yamlNesting} deep.` }]);
    }
  }
  return [...tokens, ...parser.end()];
}

function describeYamlError(error: YAMLError, line: string): string {
  if (error.code === "TAB_AS_INDENT" || /^ *\t/.test(line)) {
    return "YAML does not allow a tab in indentation. Indent with spaces.";
  }
  if (line.includes("\u00a0"))
    return "This line has a no-break space (U+00A0), which YAML takes for text. Type a plain space.";
  if (line.startsWith("```"))
    return "This is a Markdown code fence, not YAML. Delete the lines that start with backticks.";
  if (/[{[].*\w\[|^\s*\w+:.*\w\[.*[,}]\s*$/.test(line) && /flow|Unexpected/i.test(error.message)) {
    return (
      "Inside `{…}` or `[…]`, YAML takes the brackets and commas of this entry for its own. " +
      "Put each entry on a line of its own, or in quotes."
    );
  }
  if (/^\s*summary:.*: /.test(line)) return "YAML takes the second `: ` for another key. Put the summary in quotes.";
  return `This is not valid YAML: ${error.message.replace(/\.?$/, ".")}`;
}

function checkKeysAndAliases(document: Document, source: Source): void {
  const anchors = new Set<string>();
  let aliases = 0;
  let isReadable = true;
  visit(document, (_key, node) => {
    const { anchor } = (node ?? {}) as { anchor?: string };
    if (anchor) anchors.add(anchor);
    if (!isAlias(node)) return;
    if (++aliases > LIMITS.yamlAliases) {
      throw source.error([{ at: spanOf(node), message: `There are more than ${LIMITS.yamlAliases} YAML aliases.` }]);
    }
    if (anchors.has(node.source)) return;
    isReadable = false;
    source.report(
      spanOf(node),
      `YAML takes \`*${node.source}\` for an alias. A tensor is written like \`f32[*M, N]\`.`,
    );
  });
  visit(document, {
    Map(_key, map) {
      const seen = new Map<unknown, number>();
      for (const key of map.items.map((pair) => pair.key).filter(isScalar)) {
        const first = seen.get(key.value);
        if (first === undefined) seen.set(key.value, source.place(spanOf(key).start).line);
        else source.report(spanOf(key), `The key \`${key.value}\` is repeated: it is on line ${first} too.`);
      }
    },
  });
  if (!isReadable) source.stopOnFaults();
}

export function parseYaml(source: Source): Document {
  if (source.text.includes("\0")) {
    const message = "The file holds zero bytes, so it is not UTF-8 text. Save it as UTF-8.";
    throw source.error([{ at: { start: 0, end: 1 }, message }]);
  }
  const composer = new Composer({ version: "1.2", uniqueKeys: false, stringKeys: true });
  const [document, ...others] = composer.compose(parseTokens(source), true, source.text.length);
  const second = others.find(({ contents }) => spanOf(contents).end > spanOf(contents).start);
  if (second) source.report(spanOf(second), "A second YAML document starts here. Give each operator its own file.");

  // One slip makes the YAML parser report several errors, of which the first points at the cause.
  const [error] = [...document.errors, ...document.warnings].sort((a, b) => a.pos[0] - b.pos[0]);
  if (error) {
    const start = Math.min(error.pos[0], source.text.length);
    source.report({ start, end: error.pos[1] }, describeYamlError(error, source.lineAt(start)));
  }
  source.stopOnFaults();
  checkKeysAndAliases(document, source);
  return document;
}
