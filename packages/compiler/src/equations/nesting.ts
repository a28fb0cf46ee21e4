/**
 * Keeps the inliner's recursion shallow, however long a chain of statements is.
 *
 * A step that starts too deep is abandoned, run from the top, and so is known by the time that it is reached again.
 */

const DEEPEST = 300;

let depth = 0;

class Postponed {
  constructor(readonly step: () => unknown) {}
}

/** Counts one level of recursion. */
export function nested<T>(run: () => T): T {
  depth++;
  try {
    return run();
  } finally {
    depth--;
  }
}

/** Runs a step that remembers its result, and that may be started more than once before it has one. */
export function restartable<T>(step: () => T): T {
  if (depth > DEEPEST) throw new Postponed(step);
  if (depth > 0) return nested(step);
  const waiting: (() => unknown)[] = [step];
  for (;;) {
    try {
      const result = nested(waiting[waiting.length - 1]);
      waiting.pop();
      if (waiting.length === 0) return result as T;
    } catch (error) {
      if (!(error instanceof Postponed)) throw error;
      waiting.push(error.step);
    }
  }
}
