/** Chooses the members of a recurrence that are stored: those that its cycles need, and those too costly to inline. */

import { type Definition, forEachTerm, type Recurrence, type Term } from "@einkorn/spec";

/** No member takes in more terms than this from those that are inlined into it. */
const MOST_TERMS = 600;

interface Known {
  readonly definitions: ReadonlyMap<string, Definition>;
  shapeOf(name: string): unknown;
}

/** A member, with all that has been inlined into it so far. */
interface Outline {
  readonly reads: Set<string>;
  readonly reduces: boolean;
  terms: number;
}

function outlineOf({ value }: Definition): Outline {
  const parts: Term[] = [];
  forEachTerm(value, (part) => parts.push(part));
  return {
    reads: new Set(parts.flatMap((part) => (part.kind === "read" ? part.name : []))),
    reduces: parts.some((part) => part.kind === "reduce"),
    terms: parts.length,
  };
}

export function keptMembers({ members, directions }: Recurrence, known: Known): Recurrence["members"] {
  const outlines = new Map(members.map(({ name }) => [name, outlineOf(known.definitions.get(name) as Definition)]));
  return members.filter(({ name, steps }) => {
    const own = outlines.get(name) as Outline;
    const readers = [...outlines.values()].filter(({ reads }) => reads.has(name));
    // Inlined into an inner loop that it stands outside, a reduction would be repeated at each turn.
    const repeats = own.reduces && steps.length < directions.length;
    const crowds = readers.some(({ terms }) => terms + own.terms > MOST_TERMS);
    if (readers.includes(own) || known.shapeOf(name) || repeats || crowds) return true;
    outlines.delete(name);
    for (const reader of readers) {
      reader.reads.delete(name);
      reader.terms += own.terms;
      for (const each of own.reads) reader.reads.add(each);
    }
    return false;
  });
}
