/** The limits of a spec, set well above real use. Past one, the spec is refused before any costly work. */
export const LIMITS = {
  fileBytes: 256 * 1024,
  yamlNesting: 32,
  yamlAliases: 200,
  /** Tensors and params together. */
  declarations: 1000,
  statements: 2000,
  /** Brackets inside brackets. */
  brackets: 64,
  /** Operations between the top of an expression and its deepest operand. */
  expressionDepth: 400,
  expressionSize: 20_000,
  /** `for` and `if` clauses of one generator. */
  clauses: 32,
  rank: 16,
  typeBindings: 4096,
  callDepth: 16,
  /** Statements after every call has been inlined. */
  inlinedStatements: 20_000,
} as const;
