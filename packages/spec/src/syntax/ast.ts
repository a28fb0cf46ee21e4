/** What the parser makes of statements and declarations. */

/** A run of characters in the spec file, by offset. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export type BinaryOperator = "+" | "-" | "*" | "/" | "//" | "%" | "**" | "&" | "|" | "^" | "<<" | ">>" | "and" | "or";
export type Comparator = "<" | "<=" | ">" | ">=" | "==" | "!=";

export type ClauseSyntax =
  | { readonly kind: "for"; readonly index: Name; readonly range: Expression }
  | { readonly kind: "if"; readonly condition: Expression };

export interface Name {
  readonly kind: "name";
  readonly name: string;
  readonly at: Span;
}

export interface CallSyntax {
  readonly kind: "call";
  readonly callee: Name;
  readonly args: readonly Expression[];
  readonly keywords: readonly { readonly name: Name; readonly value: Expression }[];
  readonly at: Span;
}

export type Expression =
  | Name
  | CallSyntax
  | ({ readonly at: Span } & (
      | { readonly kind: "integer"; readonly value: bigint }
      | { readonly kind: "float"; readonly value: number }
      | { readonly kind: "unary"; readonly op: "-" | "+" | "~" | "not"; readonly operand: Expression }
      | { readonly kind: "binary"; readonly op: BinaryOperator; readonly left: Expression; readonly right: Expression }
      | { readonly kind: "compare"; readonly ops: readonly Comparator[]; readonly operands: readonly Expression[] }
      | {
          readonly kind: "conditional";
          readonly condition: Expression;
          readonly ifTrue: Expression;
          readonly ifFalse: Expression;
        }
      | { readonly kind: "subscript"; readonly target: Name | CallSyntax; readonly indices: readonly Expression[] }
      | { readonly kind: "generator"; readonly body: Expression; readonly clauses: readonly ClauseSyntax[] }
      | { readonly kind: "tuple"; readonly items: readonly Expression[] }
    ));

export type Syntax<Kind extends Expression["kind"]> = Extract<Expression, { kind: Kind }>;

export interface StatementSyntax {
  readonly targets: readonly Expression[];
  /** Empty where the statement is a bare expression. */
  readonly op: "=" | "+=" | "";
  readonly value: Expression;
}

export interface TensorSyntax {
  readonly type: Name;
  readonly starred: boolean;
  readonly shape: readonly Expression[];
  readonly fallback: Expression | null;
}

export interface ParamSyntax {
  readonly type: Name;
  readonly fallback: Expression | null;
}

export const KEYWORDS: ReadonlySet<string> = new Set(
  `None and as assert async await break class continue def del elif else except finally for from global if import in is
   lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);

export const BOOLEANS: ReadonlyMap<string, boolean> = new Map([
  ["true", true],
  ["True", true],
  ["false", false],
  ["False", false],
]);

function clauseExpression(clause: ClauseSyntax): Expression {
  return clause.kind === "for" ? clause.range : clause.condition;
}

export function subexpressions(node: Expression): readonly Expression[] {
  switch (node.kind) {
    case "name":
    case "integer":
    case "float":
      return [];
    case "unary":
      return [node.operand];
    case "binary":
      return [node.left, node.right];
    case "compare":
      return node.operands;
    case "conditional":
      return [node.ifTrue, node.condition, node.ifFalse];
    case "subscript":
      return [node.target, ...node.indices];
    case "call":
      return [...node.args, ...node.keywords.map(({ value }) => value)];
    case "generator":
      return [node.body, ...node.clauses.map(clauseExpression)];
    case "tuple":
      return node.items;
  }
}

/** The name inside `new(name)`, if that is what `node` is. */
export function updatedName(node: Expression): Name | undefined {
  if (node.kind !== "call" || node.callee.name !== "new" || node.keywords.length > 0) return undefined;
  return node.args.length === 1 && node.args[0].kind === "name" ? node.args[0] : undefined;
}

/** Visits each name that no index hides. `updated` is set for `new(name)`. */
export function forEachFreeName(
  node: Expression,
  hidden: readonly string[],
  visit: (name: Name, updated: boolean) => void,
): void {
  const name = node.kind === "name" ? node : updatedName(node);
  if (name) {
    if (!hidden.includes(name.name)) visit(name, name !== node);
  } else if (node.kind === "generator") {
    const inner = [...hidden];
    for (const clause of node.clauses) {
      forEachFreeName(clauseExpression(clause), inner, visit);
      if (clause.kind === "for") inner.push(clause.index.name);
    }
    forEachFreeName(node.body, inner, visit);
  } else {
    const skipsType = node.kind === "call" && node.callee.name === "bitcast";
    for (const part of subexpressions(node).slice(skipsType ? 1 : 0)) forEachFreeName(part, hidden, visit);
  }
}
