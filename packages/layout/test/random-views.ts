import fc from "fast-check";

const LOOPS = ["i", "j", "k", "l"];
const edge = (name: string) => `(${name} == 0 || ${name} == ${name}_stop - 1)`;
const outside = (a: string, b: string) => `(${a} + ${b} - 1 < 0 || ${a} + ${b} - 1 >= ${a}_stop)`;

/** Each test in DTL, and in JavaScript. */
const TESTS = [
  ([a, b]) => [`${a} < ${b}`],
  ([a, b]) => [`${a} >= ${b}`],
  ([a, b]) => [`${a} > ${b}`],
  ([a]) => [`isEven? ${a}`, `${a} % 2 == 0`],
  ([a]) => [`isEdge? ${a}`, edge(a)],
  ([a, b]) => [`isEdge? ${a} || ${b}`, `${edge(a)} || ${edge(b)}`],
  ([a, b]) => [`isEdge? ${a} && isEdge? ${b}`, `${edge(a)} && ${edge(b)}`],
  ([a, b, c, d]) => [`pad? ${a} ${b} ${c} ${d}`, `${outside(a, b)} || ${outside(c, d)}`],
];

export interface RandomView {
  readonly text: string;
  readonly params: Record<string, number>;
  /** From the same program in JavaScript. */
  readonly offsets: number[];
}

function draw(pick: <T>(items: readonly T[]) => T, ragged: boolean): RandomView {
  const loops = LOOPS.slice(0, pick([1, 2, 2, 3, 4]));
  const expression = (depth: number): string =>
    depth === 0 || pick([false, false, false, true])
      ? pick([...loops, ...loops, "3", "7", "width", "N", "open", `table[${pick(loops)}]`])
      : `(${expression(depth - 1)} ${pick(["+", "+", "+", "-", "*", "*"])} ${expression(depth - 1)})`;
  const outs = pick([1, 1, 2, 3]);
  const arm = () => Array.from({ length: outs }, () => `out = 500 + ${expression(pick([1, 2, 3]))};`).join(" ");
  const tested = [0, 1, 2, 3].map(() => pick(loops));
  const [test, script = test] = pick(TESTS)(tested);
  const arms = [0, 1, 2, 3, 4].map(arm);
  const [body, bodyScript = body] = pick([
    [arms[0]],
    [test, script].map((condition) => `if (${condition}) { ${arms[0]} } else { ${arms[1]} }`),
    [test, script].map((condition) => `if (${condition}) { ${arms[0]} } else { ${arms[1]} }`),
    [
      `switch (${tested[0]}) { ${arms.map((each) => `case: ${each}`).join(" ")} }`,
      `switch (${tested[0]}) { ${arms.map((each, at) => `case ${at}: ${each} break;`).join(" ")} }`,
    ],
  ]);
  const ranges = loops.map((name, at) => [
    name,
    pick([0, 0, 0, 0, 1]),
    pick(["2", "3", "5", "width", "N", ...(ragged && at > 0 ? [`${loops[at - 1]} + 1`] : [])]),
  ]);
  const [nest, nestScript] = [
    [body, "int"],
    [bodyScript, "let"],
  ].map(([inner, word]) =>
    ranges.reduceRight((sofar, [name, start, stop]) => {
      const bound = word === "let" ? `const ${name}_stop = ${stop};` : "";
      return `for (${word} ${name} = ${start}; ${name} < ${stop}; ${name}++) {${bound}\n${sofar}\n}`;
    }, inner),
  );
  const text = `int width = 4;\nnopt int open = width + 1;\nint table = {3, 1, 4, 1, 5};\n${nest}\n`;
  const N = pick([1, 2, 3]);
  const offsets: number[] = [];
  const program = `const width = 4, open = 5, table = [3, 1, 4, 1, 5]; ${nestScript.replace(/out = ([^;]*);/g, "offsets.push(($1) + 0);")}`;
  new Function("N", "offsets", program)(N, offsets);
  return { text, params: /\bN\b/.test(text) ? { N } : {}, offsets };
}

export function randomViews(count: number, ragged = true): RandomView[] {
  return fc
    .sample(fc.array(fc.nat(), { minLength: 2000, maxLength: 2000 }), { seed: 3, numRuns: count, unbiased: true })
    .map((numbers) => {
      let next = 0;
      return draw((items) => items[numbers[next++ % numbers.length] % items.length], ragged);
    });
}
