/** Strongly connected components, by Tarjan's method with an explicit stack. */

export interface Component<Node> {
  readonly nodes: readonly Node[];
  readonly cyclic: boolean;
}

/** The components that `roots` reach, each after all those that it has an edge to. */
export function components<Node>(roots: Iterable<Node>, edgesOf: (node: Node) => readonly Node[]): Component<Node>[] {
  const found: Component<Node>[] = [];
  const numbers = new Map<Node, number>();
  const unassigned: Node[] = [];
  const path: { node: Node; edges: readonly Node[]; next: number; number: number; lowest: number }[] = [];
  const enter = (node: Node): void => {
    const number = unassigned.push(node) - 1;
    numbers.set(node, number);
    path.push({ node, edges: edgesOf(node), next: 0, number, lowest: number });
  };
  for (const root of roots) {
    if (!numbers.has(root)) enter(root);
    for (let step = path.at(-1); step; step = path.at(-1)) {
      if (step.next < step.edges.length) {
        const target = step.edges[step.next++];
        const number = numbers.get(target);
        if (number === undefined) enter(target);
        else step.lowest = Math.min(step.lowest, number);
        continue;
      }
      path.pop();
      const parent = path.at(-1);
      if (parent) parent.lowest = Math.min(parent.lowest, step.lowest);
      if (step.lowest < step.number) continue;
      const nodes = unassigned.splice(step.number).reverse();
      for (const node of nodes) numbers.set(node, Infinity);
      found.push({ nodes, cyclic: nodes.length > 1 || step.edges.includes(step.node) });
    }
  }
  return found;
}
