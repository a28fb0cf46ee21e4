/** A digest of what a plan does, with every name and message left out. */

import { createHash } from "node:crypto";
import type { Plan } from "../plan/plan.ts";

const WORDS = new Set(["operator", "name", "star", "message", "text"]);

type Part = Readonly<Record<string, unknown>>;

/** Symbols are referred to by name. All else that has a name is referred to as an object. */
function namesSymbol(part: Part, key: string): boolean {
  if (key === "symbol" || key === "presence") return true;
  return key === "name" && (part.kind === "symbol" || part.kind === "let" || "constant" in part);
}

export function structureOf(plan: Plan): string {
  const hash = createHash("sha256");
  const numbers = new Map<unknown, number>();
  const numberOf = (item: unknown): number => numbers.get(item) ?? numbers.set(item, numbers.size).size - 1;
  const pending: unknown[] = [plan];
  while (pending.length > 0) {
    const item = pending.pop();
    if (typeof item !== "object" || item === null) hash.update(`${String(item)} `);
    else if (numbers.has(item)) hash.update(`@${numbers.get(item)} `);
    else {
      const part = item as Part;
      const entries = Object.entries(Array.isArray(item) ? item.filter((each) => each?.kind !== "comment") : part);
      hash.update(`${numberOf(item)}{`);
      for (const [key, value] of entries.filter(([, each]) => each !== undefined)) {
        if (namesSymbol(part, key)) hash.update(`$${numberOf(value)} `);
        else if (!WORDS.has(key)) pending.push(value, key);
      }
    }
  }
  return hash.digest("hex").slice(0, 32);
}
