/** What the names in an expression mean, for one binding of the type variables. */

import { DTYPES, type DType, isDType, type ValueType } from "../dtype.ts";
import type { Report } from "../file/source.ts";
import type { TensorDeclaration, Term, TypeBinding } from "../operator.ts";
import { BOOLEANS, type Name, type Span } from "../syntax/ast.ts";
import { suggestion } from "../wording.ts";
import type { Outline } from "./outline.ts";
import { closed, literal, PLACEHOLDER, type Typed } from "./promotion.ts";
import { describeWrongRank } from "./statements.ts";
import { CONSTANTS, isFunctionName } from "./vocabulary.ts";

export interface Signature {
  readonly rank: number;
  readonly type: ValueType;
  readonly open: boolean;
  /** For a tensor: its type and role. */
  readonly stored?: DType;
  readonly role?: TensorDeclaration["role"];
}

/** Where in a statement an expression stands. */
export interface Position {
  readonly indices: readonly string[];
  readonly inSubscript?: boolean;
}

/** Past this many, an unknown name is not compared with every known one. */
const MOST_SUGGESTIONS = 100;

export class Scope {
  readonly outline: Outline;
  readonly types: TypeBinding;
  /** Tensors, results of calls and definitions, as far as they have been checked. */
  readonly signatures = new Map<string, Signature>();
  /** Where each subscript and read stands, for faults that are found on terms. */
  readonly spans = new WeakMap<Term, Span>();
  report: Report;
  private suggestions = 0;

  constructor(outline: Outline, types: TypeBinding, report: Report) {
    this.outline = outline;
    this.types = types;
    this.report = report;
    for (const { declared } of outline.tensors.values()) {
      this.declare(declared.name, declared.role, this.dtypeOf(declared.type), declared.shapeText.length);
    }
  }

  declare(name: string, role: TensorDeclaration["role"], stored: DType, rank: number): void {
    this.signatures.set(name, { rank, type: DTYPES[stored].widened, open: false, stored, role });
  }

  isType(name: string): boolean {
    return isDType(name) || Object.hasOwn(this.types, name);
  }

  dtypeOf(type: string): DType {
    return isDType(type) ? type : this.types[type];
  }

  refuse(at: Span, message: string): Typed {
    this.report(at, message);
    return PLACEHOLDER;
  }

  /** The value of `target[subscripts]`, or of the bare name where there are no subscripts. */
  resolve(target: Name, subscripts: readonly Term[], updated: boolean, position: Position): Typed {
    const { name, at } = target;
    const signature = position.indices.includes(name) ? undefined : this.signatures.get(name);
    if (signature) {
      const { rank, type, open, stored, role } = signature;
      if (updated && role !== "inout") return this.refuse(at, `\`new\` takes an inout, and \`${name}\` is not one.`);
      if (rank !== subscripts.length) return this.refuse(at, describeWrongRank(name, rank, subscripts.length));
      const term: Term = { kind: "read", type, name, indices: subscripts, updated };
      this.spans.set(term, at);
      return { term, open, stored };
    }
    const scalar = this.resolveScalar(name, position);
    if (!scalar) return this.unknown(target, position);
    if (updated) return this.refuse(at, `\`new\` takes an inout, and \`${name}\` is not one.`);
    if (subscripts.length === 0) return scalar;
    const kind = { index: "an index", size: "a size", param: "a param" }[scalar.term.kind as string] ?? "a constant";
    return this.refuse(at, `\`${name}\` is ${kind} here, so it takes no subscripts.`);
  }

  private resolveScalar(name: string, { indices }: Position): Typed | undefined {
    if (indices.includes(name)) return closed({ kind: "index", type: "i64", name });
    if (this.outline.sizes.has(name)) return { term: { kind: "size", type: "i64", name }, open: true };
    const param = this.outline.params.get(name);
    if (param) {
      const stored = this.dtypeOf(param.declared.type);
      return { term: { kind: "param", type: DTYPES[stored].widened, name }, open: false, stored };
    }
    const constant = BOOLEANS.get(name) ?? CONSTANTS.get(name);
    return constant === undefined ? undefined : { term: literal(constant), open: true };
  }

  private unknown({ name, at }: Name, { indices, inSubscript }: Position): Typed {
    const { spoiled, producers, sizes, params, tensors } = this.outline;
    if (spoiled.has(name) || producers.has(name)) return PLACEHOLDER;
    if (isFunctionName(name) || this.isType(name)) {
      return this.refuse(at, `\`${name}\` is a function, and is called with round brackets: \`${name}(…)\`.`);
    }
    const tables = [tensors, producers, params, sizes, CONSTANTS, BOOLEANS];
    const known =
      ++this.suggestions > MOST_SUGGESTIONS ? [] : [...indices, ...tables.flatMap((table) => [...table.keys()])];
    if (!inSubscript) return this.refuse(at, `Unknown name \`${name}\`.${suggestion(name, known)}`);
    const remedy = `An index stands on the left of its definition, or in a clause \`for ${name} in range(…)\`.`;
    const hint = name.length > 1 ? suggestion(name, known, remedy) : ` ${remedy}`;
    return this.refuse(at, `Unknown name \`${name}\`.${hint}`);
  }
}
