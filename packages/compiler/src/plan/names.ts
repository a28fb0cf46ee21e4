/** Hands out names that follow the spec's, differ from each other, and are plain identifiers in every language. */
export class UniqueNames {
  private readonly counts = new Map<string, number>();

  constructor(private readonly outer?: UniqueNames) {}

  private has(name: string): boolean {
    return this.counts.has(name) || (this.outer?.has(name) ?? false);
  }

  fresh(wanted: string): string {
    const base = wanted
      .replace(/[^A-Za-z0-9_]/g, "_")
      .replace(/^(?![A-Za-z])/, "v")
      .slice(0, 40);
    let name = base;
    let count = this.counts.get(base) ?? 1;
    while (this.has(name)) name = `${base}_${++count}`;
    this.counts.set(base, count).set(name, this.counts.get(name) ?? 1);
    return name;
  }
}
