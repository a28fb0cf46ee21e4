import { EinkornError, type Place } from "@einkorn/spec";

/** A limit of the compiler that a statement is past, in the form of the checker's messages. */
export function refusal({ file, line, column }: Place, message: string): EinkornError {
  return new EinkornError(`${file}:${line}:${column}: ${message}`);
}
