/**
 * Prints a view in MLIR's Affine dialect: a function of its params, which calls `@out` with each offset.
 * Attributes keep the names, which `mlir-opt` would drop.
 */

import { indented } from "../dtl/print.ts";
import { arrayReads, outsOf, type View } from "../dtl/view.ts";
import { LayoutError, type Span } from "../scanner.ts";
import { type Atom, fromTerms, namesIn, printSize, type Size, type Term, termsOf } from "../size.ts";
import { type Decision, decisionOf } from "./conditions.ts";

class Printer {
  private count = 0;

  constructor(private readonly view: View) {}

  private isParam(name: string): boolean {
    return this.view.params.some((param) => param.name === name);
  }

  /** At most one loop, times params. */
  private isAffine({ atoms }: Term): boolean {
    return atoms.every(({ kind }) => kind !== "element") && atoms.filter(({ text }) => !this.isParam(text)).length <= 1;
  }

  /** A map or a set of the sizes, with its operands. `first` are its first dimensions, which may repeat. */
  private applied(
    form: "map" | "set",
    sizes: readonly Size[],
    tails: readonly string[],
    at: Span,
    first: readonly string[] = [],
  ): string {
    if (!sizes.flatMap(termsOf).every((term) => this.isAffine(term))) {
      throw new LayoutError("Affine allows no array and no product of loop variables in the range of a loop.", at);
    }
    const names = sizes.flatMap(namesIn);
    const dimensions = [
      ...first,
      ...this.view.loops.map(({ name }) => name).filter((name) => names.includes(name) && !first.includes(name)),
    ];
    const symbols = this.view.params.map(({ name }) => name).filter((name) => names.includes(name));
    const spell = (atom: Atom): string => {
      if (atom.kind === "operation") return `${printSize(atom.left, " ", spell)} mod ${atom.right}`;
      return dimensions.includes(atom.text) ? `d${dimensions.indexOf(atom.text)}` : `s${symbols.indexOf(atom.text)}`;
    };
    const lists = (dimension: (name: string, at: number) => string, symbol = dimension): string =>
      `(${dimensions.map(dimension).join(", ")})${symbols.length > 0 ? `[${symbols.map(symbol).join(", ")}]` : ""}`;
    const body = sizes.map((size, place) => `${printSize(size, " ", spell)}${tails[place] ?? ""}`).join(", ");
    const head = lists(
      (_, place) => `d${place}`,
      (_, place) => `s${place}`,
    );
    return `affine_${form}<${head} ${form === "map" ? "->" : ":"} (${body})>${lists((name) => `%${name}`)}`;
  }

  /** What Affine cannot say is added with `arith`. */
  private out(offset: Size): string[] {
    const lines: string[] = [];
    const define = (operation: string): string => {
      lines.push(`%${this.count} = ${operation}`);
      return `%${this.count++}`;
    };
    const apply = (size: Size): string =>
      define(`affine.apply ${this.applied("map", [size], [], this.view.loops[0].at)}`);
    const combine = (op: string) => (a: string, b: string) => define(`arith.${op} ${a}, ${b} : index`);
    const read = (atom: Atom): string =>
      atom.kind === "element"
        ? define(`affine.load %${atom.array}[%${atom.index}] : ${this.typeOf(atom.array)}`)
        : `%${atom.text}`;
    const others = termsOf(offset).filter((term) => !this.isAffine(term));
    const affine = apply(fromTerms(termsOf(offset).filter((term) => this.isAffine(term))));
    const total = others
      .map(({ coefficient, atoms }) => [apply(coefficient), ...atoms.map(read)].reduce(combine("muli")))
      .reduce(combine("addi"), affine);
    return [...lines, `func.call @out(${total}) : (index) -> ()`];
  }

  private typeOf(array: string): string {
    return `memref<${this.view.arrays.get(array)?.length}xindex>`;
  }

  private decide(decision: Decision<number>): string[] {
    if (decision.kind === "arm") return this.view.arms[decision.arm].flatMap(({ value }) => this.out(value));
    const { constraints, loops, holds, fails } = decision;
    const tails = constraints.map(({ isEquality }) => (isEquality ? " == 0" : " >= 0"));
    const set = this.applied(
      "set",
      constraints.map(({ value }) => value),
      tails,
      (this.view.choice ?? this.view.loops[0]).at,
      loops,
    );
    return [
      `affine.if ${set} {`,
      ...indented(this.decide(holds)),
      ...(fails ? ["} else {", ...indented(this.decide(fails))] : []),
      "}",
    ];
  }

  print(name: string): string {
    const { view } = this;
    const nest = view.loops.reduceRight(
      (inner, loop) => {
        const [start, stop] = [loop.start, loop.stop].map((end) =>
          typeof end === "number" ? end : this.applied("map", [end], [], loop.at),
        );
        return [
          `affine.for %${loop.name} = ${start} to ${stop} {`,
          ...indented(inner),
          `} {dtl.name = "${loop.name}"}`,
        ];
      },
      this.decide(decisionOf(view, view.choice, view.arms.length)),
    );
    const params = view.params.map((param) => {
      const fallback = param.fallback === undefined ? "" : `dtl.default = "${printSize(param.fallback, " ")}", `;
      return `%${param.name}: index {${fallback}dtl.name = "${param.name}"}`;
    });
    const used = [...new Set(arrayReads(outsOf(view)).map(({ array }) => array))];
    const lines = [
      ...[...view.arrays].map(
        ([array, values]) =>
          `memref.global "private" constant @array.${array} : ${this.typeOf(array)} = dense<${values.length > 0 ? `[${values.join(", ")}]` : ""}>`,
      ),
      "func.func private @out(index)",
      `func.func @${name === "out" ? "view" : name}(${params.join(", ")}) {`,
      ...indented([
        ...used.map((array) => `%${array} = memref.get_global @array.${array} : ${this.typeOf(array)}`),
        ...nest,
        "return",
      ]),
      "}",
    ];
    return `${lines.join("\n")}\n`;
  }
}

export const printAffine = (view: View, name: string): string => new Printer(view).print(name);
