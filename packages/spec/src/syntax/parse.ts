/** Splits text into statements as Python does, and parses each by itself, so that one fault hides no other. */

import type { Report, Snippet } from "../file/source.ts";
import { LIMITS } from "../limits.ts";
import { listed } from "../wording.ts";
import {
  type Expression,
  KEYWORDS,
  type ParamSyntax,
  type Span,
  type StatementSyntax,
  subexpressions,
  type TensorSyntax,
} from "./ast.ts";
import { SyntaxError as GrammarError, parse } from "./parser.generated.ts";

interface Rules {
  Statement: StatementSyntax;
  Condition: Expression;
  Tensor: TensorSyntax;
  Param: ParamSyntax;
}

export interface ParsedStatement {
  /** As written, on one line and without comments. */
  readonly text: string;
  readonly at: Span;
  /** Missing where the statement has a fault, which has been reported. */
  readonly syntax?: StatementSyntax;
}

interface Failure {
  readonly message: string;
  readonly expected: readonly { readonly text?: string; readonly description?: string; readonly type: string }[] | null;
  readonly found: string | null;
  readonly location: { readonly start: { readonly offset: number }; readonly end: { readonly offset: number } };
}

const CLOSERS: Readonly<Record<string, string>> = { "(": ")", "[": "]" };

function slice(snippet: Snippet, start: number, end: number): Snippet {
  return { text: snippet.text.slice(start, end), span: (from, to) => snippet.span(start + from, start + to) };
}

function blankComments(snippet: Snippet): Snippet {
  return { ...snippet, text: snippet.text.replace(/#[^\n]*|\\[ \t]*\n/g, (skipped) => " ".repeat(skipped.length)) };
}

function checkBrackets({ text, span }: Snippet, report: Report): boolean {
  const open: number[] = [];
  const refuse = (index: number, message: string): false => {
    report(span(index, index + 1), message);
    return false;
  };
  for (const { 0: bracket, index } of text.matchAll(/[()[\]]/g)) {
    if (bracket in CLOSERS) {
      if (open.push(index) > LIMITS.brackets) {
        return refuse(index, `Brackets nest more than ${LIMITS.brackets} deep. Give the inner part a definition.`);
      }
      continue;
    }
    const opener = open.pop();
    if (opener === undefined) return refuse(index, `This \`${bracket}\` closes nothing.`);
    const closer = CLOSERS[text[opener]];
    if (closer !== bracket) return refuse(index, `Expected \`${closer}\`, but found \`${bracket}\`.`);
  }
  return open.length === 0 || refuse(open[0], `This \`${text[open[0]]}\` is never closed.`);
}

function describeFailure({ expected, message, location }: Failure, text: string): string {
  if (expected === null) return message;
  const found = /^(\w{1,40}|.)/su.exec(text.slice(location.start.offset))?.[0];
  if (found !== undefined && !/^[ -~]/.test(found)) {
    const code = found.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
    return `The character U+${code} is not part of the language. Names, operators and spaces are ASCII.`;
  }
  const names = expected.map(({ text, description, type }) =>
    type === "end" ? "the end" : (description ?? `\`${text}\``),
  );
  const wanted = listed([...new Set(names)].filter((name) => name !== "space").sort(), "or");
  if (found === undefined) {
    return `Expected ${wanted}, but the line ends. To go on to the next line, put the expression in brackets.`;
  }
  return `Expected ${wanted}, but found ${KEYWORDS.has(found) ? "the reserved word " : ""}\`${found}\`.`;
}

/** The inner operands of a chain of comparisons count twice, since each is compared twice. */
function isWithinLimits(root: Expression, report: Report): boolean {
  let size = 0;
  const pending = [{ node: root, depth: 0, copies: 1 }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { node, depth, copies } = next;
    const parts = subexpressions(node);
    size += copies;
    let fault: string | undefined;
    if (depth > LIMITS.expressionDepth) fault = `is more than ${LIMITS.expressionDepth} operations deep`;
    if (size > LIMITS.expressionSize) fault = `has more than ${LIMITS.expressionSize} parts`;
    if (node.kind === "generator" && node.clauses.length > LIMITS.clauses) {
      fault = `has a generator of more than ${LIMITS.clauses} clauses`;
    }
    if (fault) {
      report(root.at, `This expression ${fault}. Split it into definitions.`);
      return false;
    }
    const step = node.kind === "compare" || node.kind === "call" ? Math.max(1, parts.length - 1) : 1;
    parts.forEach((part, index) => {
      const isInner = node.kind === "compare" && index > 0 && index < parts.length - 1;
      pending.push({ node: part, depth: depth + step, copies: isInner ? 2 * copies : copies });
    });
  }
  return true;
}

function expressionsOf(parsed: Rules[keyof Rules]): readonly (Expression | null)[] {
  if ("kind" in parsed) return [parsed];
  if ("targets" in parsed) return [...parsed.targets, parsed.value];
  return "shape" in parsed ? [...parsed.shape, parsed.fallback] : [parsed.fallback];
}

/** Parses the whole of `snippet`, or reports why it cannot. */
export function parseAs<Rule extends keyof Rules>(
  startRule: Rule,
  snippet: Snippet,
  report: Report,
): Rules[Rule] | undefined {
  const { text, span } = blankComments(snippet);
  if (!checkBrackets({ text, span }, report)) return undefined;
  try {
    const parsed = parse(text, { startRule, span, keywords: KEYWORDS }) as Rules[Rule];
    return expressionsOf(parsed).every((root) => root === null || isWithinLimits(root, report)) ? parsed : undefined;
  } catch (error) {
    if (!(error instanceof GrammarError)) throw error;
    const failure = error as unknown as Failure;
    report(span(failure.location.start.offset, failure.location.end.offset), describeFailure(failure, text));
    return undefined;
  }
}

/** A line such as `y[i] = …` that starts at the margin. It ends the statement before it, even inside a bracket. */
const STATEMENT_START = /[A-Za-z_]\w*\[[\w, ]*\] *\+?=(?!=)/y;

function splitStatements(snippet: Snippet): Snippet[] {
  const { text } = snippet;
  const pieces: Snippet[] = [];
  let [start, depth] = [0, 0];
  for (const { 0: mark, index } of `${text}\n`.matchAll(/[()[\]\n;]/g)) {
    if ("([".includes(mark)) depth++;
    else if (")]".includes(mark)) depth--;
    else {
      STATEMENT_START.lastIndex = index + 1;
      if (depth > 0 && index < text.length && !STATEMENT_START.test(text)) continue;
      const piece = text.slice(start, index);
      const [first, end] = [index - piece.trimStart().length, start + piece.trimEnd().length];
      if (first < end) pieces.push(slice(snippet, first, end));
      [start, depth] = [index + 1, 0];
    }
  }
  return pieces;
}

export function parseStatements(snippet: Snippet, report: Report): ParsedStatement[] | undefined {
  const pieces = splitStatements(blankComments(snippet));
  if (pieces.length > LIMITS.statements) {
    const message = `There are more than ${LIMITS.statements} statements. Split the operator into several.`;
    report(pieces[LIMITS.statements].span(0, 1), message);
    return undefined;
  }
  return pieces.map((piece) => ({
    text: piece.text.replace(/\s+/g, " "),
    at: piece.span(0, piece.text.length),
    syntax: parseAs("Statement", piece, report),
  }));
}
