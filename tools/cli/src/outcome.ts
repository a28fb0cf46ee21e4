/** What a command gives back, and how that reaches the terminal. This file loads nothing heavy. */

export interface Outcome {
  /** False gives the exit status 1. */
  readonly ok: boolean;
  /** Printed with `--json`, beside `ok`. */
  readonly data: object;
  readonly text: string;
}

/** A command line that cannot be carried out as typed. It gives the exit status 2. */
export class UsageError extends Error {
  override name = "UsageError";
}

export function printJson(value: object): void {
  const plain = (_key: string, item: unknown): unknown => (typeof item === "bigint" ? item.toString() : item);
  console.log(JSON.stringify(value, plain, 2));
}

export function printOutcome({ ok, data, text }: Outcome, json: boolean): number {
  if (json) printJson({ ok, ...data });
  else if (text) console.log(text);
  return ok ? 0 : 1;
}

/** Reports an error and gives the exit status. A stack trace is shown only under `EINKORN_DEBUG`. */
export async function printFailure(error: unknown, json: boolean): Promise<number> {
  const { EinkornError, SpecError } = await import("@einkorn/spec");
  const expected = error instanceof EinkornError || error instanceof UsageError;
  const cause = error instanceof Error ? error.message : String(error);
  const message = expected
    ? cause
    : `Internal error: ${cause}\nThis is a fault in Einkorn. Run again with EINKORN_DEBUG=1 to see where it arose.`;
  const diagnostics = error instanceof SpecError ? error.diagnostics : undefined;
  if (json) printJson({ ok: false, error: { kind: expected ? error.name : "InternalError", message, diagnostics } });
  else console.error(diagnostics ? message : `error: ${message}`);
  if (process.env.EINKORN_DEBUG) console.error(error);
  return error instanceof UsageError ? 2 : 1;
}
