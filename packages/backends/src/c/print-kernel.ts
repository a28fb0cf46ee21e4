/** A kernel as C functions: one on vectors, and a general one for indices that 32 bits do not hold. */

import { type LoweredKernel, type Name, pointee, times } from "../cpu/index.ts";
import { renderTemplate } from "../python/package-files.ts";
import { cType, declaration, STORED_AS, spell, spellCode } from "./spelling.ts";
import { indent } from "./text.ts";

export function printArguments(structure: string, kernel: LoweredKernel): string {
  const fields = kernel.parameters.map(({ name }) => `${declaration(name)};`);
  return [`struct ${structure} {`, ...indent(fields), "};\n"].join("\n");
}

function sizeOfItem(pointer: Name): Name {
  const item = pointer.type.startsWith("**") ? cType(`*${pointee(pointer)}`) : STORED_AS[pointee(pointer)];
  return { kind: "name", type: "i64", name: `sizeof(${item})` };
}

/** `delegate` is C that runs all the programs up to `programs_stop`, in place of the kernel's own body. */
export function printKernel(
  name: string,
  structure: string,
  kernel: LoweredKernel,
  general: boolean,
  delegate?: readonly string[],
): string {
  const setup = spellCode(kernel.setup);
  const body = delegate ? [...delegate, "break;"] : spellCode(kernel.body);
  const scratch = kernel.scratch.map(({ pointer, elements, zeroed }) => ({
    declaration: declaration(pointer),
    bytes: spell(times(elements, sizeOfItem(pointer))),
    zeroed,
  }));
  const words = new Set([...setup, ...body, ...scratch.map(({ bytes }) => bytes)].join(" ").split(/\W+/));
  const parameters = kernel.parameters
    .filter(({ name }) => words.has(name.name))
    .map(({ name }) => ({ name: name.name, declaration: declaration(name) }));
  const program = kernel.program.name;
  return renderTemplate("c/templates/kernel.c.hbs", {
    name,
    structure,
    general,
    parameters,
    setup,
    scratch,
    program,
    body,
  });
}
