/** Small pieces of messages. */

/** `a, b or c`. */
export function listed(items: readonly string[], joiner: "and" | "or"): string {
  return items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} ${joiner} ${items.at(-1)}`;
}

export function quoted(names: Iterable<string>, joiner: "and" | "or" = "and"): string {
  return listed(
    Array.from(names, (name) => `\`${name}\``),
    joiner,
  );
}

/** `1 axis`, `2 axes`. */
export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

/** Insertions, deletions, changes and swaps of neighbours. */
function editDistance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(rows[i - 1][j] + 1, row[j - 1] + 1, rows[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]));
      if (i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1]) {
        row[j] = Math.min(row[j], rows[i - 2][j - 2] + 1);
      }
    }
    rows.push(row);
  }
  return rows[a.length][b.length];
}

const LONGEST_COMPARED = 40;

/** The known name that is nearest to `name`, if any has enough in common with it. */
export function nearestName(name: string, known: Iterable<string>): string | undefined {
  const fold = (text: string): string => text.slice(0, LONGEST_COMPARED).toLowerCase();
  let nearest: string | undefined;
  let least = Math.floor(Math.min(name.length, LONGEST_COMPARED) / 2) + 1;
  for (const candidate of known) {
    if (candidate === name || Math.abs(candidate.length - name.length) >= least) continue;
    const distance = editDistance(fold(name), fold(candidate));
    if (distance < least) [nearest, least] = [candidate, distance];
  }
  return nearest;
}

/** ` Did you mean …?`, or `otherwise` when no known name is near. */
export function suggestion(name: string, known: Iterable<string>, otherwise = ""): string {
  const nearest = nearestName(name, known);
  if (nearest !== undefined) return ` Did you mean \`${nearest}\`?`;
  return otherwise && ` ${otherwise}`;
}
