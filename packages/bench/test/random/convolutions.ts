/** Random convolutions, in the many ways that people write them. Their data are small integers, so results are exact. */

import { type Arguments, elementCount, parseSpec, resolveShapes, type Spec, tensorFrom } from "@einkorn/spec";
import { Dice } from "./draft.ts";

/** One axis of the window: the subscripts of the operands and of the result, and the clauses that go with them. */
interface Axis {
  readonly signal: string;
  readonly filter: string;
  readonly result: string;
  readonly size: string;
  readonly loops: string;
  readonly kept?: string;
}

type Spelling = (names: Record<"t" | "r" | "l" | "L" | "R" | "step" | "pad", string>) => Axis;

const GATHERS: Spelling[] = [
  ({ t, r, L, R, step, pad }) => ({
    ...{ signal: `${step} * ${t} + ${r} - ${pad}`, filter: r, result: t, size: L, loops: `for ${r} in range(${R})` },
    kept: `0 <= ${step} * ${t} + ${r} - ${pad} < ${L}`,
  }),
  ({ t, r, L, R, step }) => ({
    ...{ signal: `${t} - ${step} * ${r}`, filter: r, result: t, size: `${L} + ${R}`, loops: `for ${r} in range(${R})` },
    kept: `0 <= ${t} - ${step} * ${r} < ${L}`,
  }),
  ({ t, r, L, R, pad }) => ({
    signal: `(${t} + ${r} - ${pad}) % ${L}`,
    ...{ filter: r, result: t, size: L, loops: `for ${r} in range(${R})` },
  }),
  ({ t, r, L, R, step, pad }) => ({
    signal: `(${t} + ${pad} - ${r}) // ${step}`,
    ...{ filter: r, result: t, size: `${step} * ${L} + 1`, loops: `for ${r} in range(${R})` },
    kept: `(${t} + ${pad} - ${r}) % ${step} == 0 and 0 <= (${t} + ${pad} - ${r}) // ${step} < ${L}`,
  }),
  ({ t, l, L, R, step, pad }) => ({
    signal: l,
    filter: `${t} + ${pad} - ${step} * ${l}`,
    ...{ result: t, size: `${step} * ${L} + ${R}`, loops: `for ${l} in range(${L})` },
    kept: `0 <= ${t} + ${pad} - ${step} * ${l} < ${R}`,
  }),
  ({ t, l, L, R }) => ({
    ...{ signal: l, filter: `${t} - ${l}`, result: t, size: L },
    loops: `for ${l} in range(max(0, ${t} - ${R} + 1), ${t} + 1)`,
  }),
];

const scatter: Spelling = ({ r, l, L, R, step, pad }) => ({
  ...{ signal: l, filter: r, result: `${step} * ${l} + ${r} - ${pad}`, size: `${step} * ${L} + ${R}` },
  loops: `for ${l} in range(${L}) for ${r} in range(${R})`,
  kept: `0 <= ${step} * ${l} + ${r} - ${pad} < ${step} * ${L} + ${R}`,
});

function specText(dice: Dice): string {
  const [writes, channelsLast, mixes, totals] = [0.2, 0.5, 0.8, 0.2].map((share) => dice.chance(share));
  const spelling = writes ? scatter : dice.pick(GATHERS);
  const [step, pad] = [dice.pick(["1", "2", "3", "step"]), dice.pick(["0", "1", "pad"])];
  const sizes = Array.from({ length: dice.pick([1, 1, 2, 2, 3]) }, (_, at) => ({
    L: `L${at}`,
    R: dice.pick([`R${at}`, `R${at}`, "3", "4"]),
  }));
  const axes = sizes.map((each, at) => spelling({ ...each, t: `t${at}`, r: `r${at}`, l: `l${at}`, step, pad }));
  const arranged = (first: string, channel: string, places: readonly string[]): string =>
    `[${[first, ...(channelsLast ? [...places, channel] : [channel, ...places])].join(", ")}]`;
  const all = (part: keyof Axis): string[] => axes.flatMap((axis) => axis[part] ?? []);

  const channel = mixes ? "c" : "f";
  const read = `x${arranged("b", channel, all("signal"))}`;
  const signal = dice.pick([read, read, `max(${read} + 1, 0)`, `${read} * gain[${channel}]`]);
  const filter = `w${arranged("f", mixes ? "c" : "0", all("filter"))}`;
  const kept = all("kept").join(" and ");
  const padded = kept !== "" && !writes && dice.chance(0.3);
  const term = padded ? `(${signal} if ${kept} else 0) * (${filter} if ${kept} else 0)` : `${signal} * ${filter}`;
  const loops = all("loops").toSpliced(dice.pick([0, axes.length]), 0, mixes ? "for c in range(C)" : "");
  const clauses = `${loops.join(" ")}${kept && !padded ? ` if ${kept}` : ""}`;
  const [features, target] = [mixes ? "F" : "C", `y${arranged("b", "f", all("result"))}`];
  const shape = `f32${arranged("B", features, all("size"))}`;
  const positions = axes.map((_, at) => `t${at}`);
  const everywhere = axes.map(({ size }, at) => `for t${at} in range(${size})`).join(" ");
  const reduced = totals && !writes;
  return [
    "name: convolution",
    "inputs:",
    `  x: f32${arranged(
      "B",
      "C",
      sizes.map(({ L }) => L),
    )}`,
    `  w: f32${arranged(
      features,
      mixes ? "C" : "1",
      sizes.map(({ R }) => R),
    )}`,
    "  gain: f32[C]",
    "params: {step: i64, pad: i64}",
    "requires: [step > 0]",
    "outputs:",
    reduced ? `  z: f32[B, ${features}]` : `  y: ${shape}`,
    "compute: |",
    writes
      ? `  ${target} += (${term} for b in range(B) for f in range(${features}) ${clauses})`
      : `  ${target} = sum(${term} ${clauses})`,
    reduced ? `  z[b, f] = sum(abs(y${arranged("b", "f", positions)}) ${everywhere})` : "",
  ].join("\n");
}

/** A spec, and the arguments of a few calls. */
export function randomConvolution(seed: number): { spec: Spec; calls: Arguments[] } {
  const dice = new Dice(seed);
  const spec = parseSpec(specText(dice));
  const operator = spec.bind();
  const rank = operator.tensors[0].shape.length - 2;
  const calls = Array.from({ length: 3 }, (): Arguments => {
    const [lengths, taps] = [
      [
        [1, 2, 19, 37],
        [1, 3, 7, 9],
        [1, 2, 3],
      ][rank - 1],
      rank === 3 ? [1, 2] : [0, 1, 2, 3, 5],
    ];
    const sizes = Object.fromEntries(
      [
        ["B", dice.pick([1, 2])],
        ["C", dice.pick(rank === 1 ? [0, 1, 3, 18] : [1, 3])],
        ["F", dice.pick(rank === 1 ? [2, 14, 17] : [2, 14])],
        ...[0, 1, 2].flatMap((at) => [
          [`L${at}`, dice.pick(lengths)],
          [`R${at}`, dice.pick(taps)],
        ]),
      ].filter(([name]) => new RegExp(`\\b${name}\\b`).test(spec.source)),
    );
    const params = { step: BigInt(dice.pick([1, 2, 2, 3])), pad: BigInt(dice.between(-1, 2)) };
    const { shapes } = resolveShapes(operator, { sizes, params });
    const tensors = ["x", "w", "gain"].map((name) => {
      const values = Array.from({ length: elementCount(shapes[name]) }, () => dice.between(-2, 2));
      return [name, tensorFrom("f32", shapes[name], values)];
    });
    return { tensors: Object.fromEntries(tensors), params };
  });
  return { spec, calls };
}
