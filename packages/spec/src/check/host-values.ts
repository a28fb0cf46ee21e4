/** Sizes, defaults and conditions are known before any data is read. This checks that they read none. */

import { type Expression, forEachFreeName } from "../syntax/ast.ts";
import type { Scope } from "./scope.ts";

/** `what` names the place, such as "A size". `hidden` are the indices there. */
export function checkReadsNoData(
  scope: Scope,
  node: Expression,
  what: string,
  hidden: readonly string[] = [],
): boolean {
  const { tensors, producers, scalars } = scope.outline;
  let readsNoData = true;
  forEachFreeName(node, hidden, ({ name, at }) => {
    if (!tensors.has(name) && (scalars.has(name) || !producers.has(name))) return;
    readsNoData = false;
    const cause = tensors.has(name) ? "is a tensor" : "has indices or depends on a tensor";
    scope.refuse(at, `${what} may use only sizes, params and scalars defined from those, but \`${name}\` ${cause}.`);
  });
  return readsNoData;
}

/** A default is computed from the params before it, so defaults form no cycle. */
export function checkReadsEarlierParams(scope: Scope, node: Expression, earlier: ReadonlySet<string>): void {
  const { params, scalars } = scope.outline;
  forEachFreeName(node, [], ({ name, at }) => {
    const later = [...(params.has(name) ? [name] : (scalars.get(name) ?? []))].find((param) => !earlier.has(param));
    if (later) scope.refuse(at, `A default may use only the params above it, and \`${later}\` is not one of them.`);
  });
}
