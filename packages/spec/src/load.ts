/** From YAML text to a checked `Spec`, with the operators that it calls. */

import { dirname, resolve } from "node:path";
import { checkSpec } from "./check/spec.ts";
import type { Library } from "./check/statements.ts";
import { type Diagnostic, SpecError } from "./diagnostic.ts";
import { SpecDocument } from "./file/document.ts";
import { builtInSpecs, describeOversize, findSpecs, neighbouringSpecs, readSpecText } from "./file/find.ts";
import { Source } from "./file/source.ts";
import { isViewFile, parseViewFile, viewSpecText, viewsIn } from "./layouts/views.ts";
import { LIMITS } from "./limits.ts";
import type { Operator } from "./operator.ts";
import type { Spec } from "./spec.ts";
import type { Name } from "./syntax/ast.ts";

/** The name of text that is in no file. It can call built-in operators only. */
const NO_FILE = "<spec>";

const extents = new WeakMap<Operator, { depth: number; statements: number }>();

/** How deep the calls of an operator go, and how many statements it has once they are inlined. */
function extentOf(operator: Operator): { depth: number; statements: number } {
  const known = extents.get(operator);
  if (known) return known;
  const callees = operator.calls.map(({ callee }) => extentOf(callee));
  const extent = {
    depth: Math.max(0, ...callees.map(({ depth }) => depth + 1)),
    statements: callees.reduce(
      (sum, { statements }) => sum + statements + 1,
      operator.definitions.size + operator.writes.length,
    ),
  };
  extents.set(operator, extent);
  return extent;
}

/** A view is read as the operator that gathers it. */
function operatorText(file: string): string {
  const text = readSpecText(file);
  return isViewFile(file) ? viewSpecText(parseViewFile(text, file)) : text;
}

const TOO_DEEP = `Calls nest more than ${LIMITS.callDepth} deep.`;

/** Loads one spec and its callees, each callee once. */
class Loader {
  private readonly loaded = new Map<string, Spec | SpecError>();
  private readonly folders = new Map<string | undefined, Map<string, string>>();
  private readonly open: string[] = [];

  parse(text: string, file: string): Spec {
    const bytes = Buffer.byteLength(text);
    const source = new Source(text.slice(0, LIMITS.fileBytes), file);
    if (bytes > LIMITS.fileBytes) throw source.error([{ at: { start: 0, end: 1 }, message: describeOversize(bytes) }]);
    const inherited = new Set<Diagnostic>();
    const library: Library = {
      find: (name) => this.findCallee(name, source, inherited),
      names: () => [...this.callable(file).keys()],
    };
    this.open.push(resolve(file));
    try {
      const spec = checkSpec(new SpecDocument(source), library);
      if (extentOf(spec.bind()).statements <= LIMITS.inlinedStatements) return spec;
      const message = `With its calls inlined, the operator has more than ${LIMITS.inlinedStatements} statements.`;
      throw source.error([{ at: { start: 0, end: 1 }, message }]);
    } catch (error) {
      throw error instanceof SpecError ? new SpecError([...error.diagnostics, ...inherited]) : error;
    } finally {
      this.open.pop();
    }
  }

  private callable(file: string): Map<string, string> {
    const folder = file === NO_FILE ? undefined : dirname(file);
    const files =
      this.folders.get(folder) ??
      new Map([...viewsIn(), ...builtInSpecs(), ...(folder ? [...viewsIn(folder), ...neighbouringSpecs(folder)] : [])]);
    this.folders.set(folder, files);
    return files;
  }

  private load(file: string): Spec | SpecError {
    try {
      return this.parse(operatorText(file), file);
    } catch (error) {
      if (error instanceof SpecError) return error;
      throw error;
    }
  }

  private findCallee({ name, at }: Name, source: Source, inherited: Set<Diagnostic>): ReturnType<Library["find"]> {
    const file = this.callable(source.file).get(name);
    if (file === undefined) return undefined;
    const refuse = (message: string): "refused" => {
      source.report(at, message);
      return "refused";
    };
    const path = resolve(file);
    if (this.open.includes(path)) return refuse(`Calling \`${name}\` here makes a cycle of calls. Use a recurrence.`);
    if (this.open.length > LIMITS.callDepth) return refuse(TOO_DEEP);
    const callee = this.loaded.get(path) ?? this.load(file);
    this.loaded.set(path, callee);
    if (!(callee instanceof SpecError))
      return extentOf(callee.bind()).depth < LIMITS.callDepth ? callee : refuse(TOO_DEEP);
    for (const diagnostic of callee.diagnostics) inherited.add(diagnostic);
    return refuse(`\`${name}\` cannot be called, since it has faults of its own.`);
  }
}

/** Checks the text of a spec, or throws a `SpecError` with every fault. Callees are looked for beside `file`. */
export function parseSpec(text: string, file = NO_FILE): Spec {
  return new Loader().parse(text, file);
}

export function loadSpec(file: string): Spec {
  return parseSpec(operatorText(file), file);
}

/** Loads all that `findSpecs` finds. One `SpecError` carries the faults of all the files. */
export function loadSpecs(...names: readonly (string | readonly string[])[]): Spec[] {
  const diagnostics: Diagnostic[] = [];
  const specs = findSpecs(...names).flatMap((file) => {
    try {
      return [loadSpec(file)];
    } catch (error) {
      if (!(error instanceof SpecError)) throw error;
      diagnostics.push(...error.diagnostics);
      return [];
    }
  });
  if (diagnostics.length > 0) throw new SpecError(diagnostics);
  return specs;
}
