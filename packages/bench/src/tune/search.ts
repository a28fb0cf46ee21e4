/** Climbs from the untuned settings, a step at a time, until no neighbour is quicker or the time is up. */

import { MOST_STEP, type Settings } from "@einkorn/compiler";

export interface Trials {
  /** Checks a candidate's result and times it. Throws if it is wrong, crashes or runs out of time. */
  first(settings: Settings): Promise<number>;
  /** Times one that has passed once more. */
  again(settings: Settings): Promise<number>;
  hasTime(): boolean;
}

export interface Rejection {
  readonly settings: Settings;
  readonly reason: string;
}

export interface Found {
  readonly settings: Settings;
  /** The untuned time over the best, from timings that were taken in turns. */
  readonly gain: number;
  readonly candidates: number;
  readonly rejected: readonly Rejection[];
}

/** A candidate must be this much quicker than the best so far, in each of several turns, so that noise wins nothing. */
const LEAST_GAIN = 1.02;
const TURNS = 2;

const familyOf = (knob: string): string => knob.split(".")[0];

/** Moves of one knob, then of two that shape the same kernel: a larger tile may need more warps or a shorter side. */
function movesOf(knobs: readonly string[]): Settings[][] {
  const steps = [1, -1];
  const singles = knobs.flatMap((knob) => steps.map((step) => ({ [knob]: step })));
  const pairs = knobs.flatMap((first, at) =>
    knobs
      .slice(at + 1)
      .filter((second) => familyOf(second) === familyOf(first))
      .flatMap((second) => steps.flatMap((one) => steps.map((other) => ({ [first]: one, [second]: other })))),
  );
  const leaps = knobs.flatMap((knob) => steps.map((step) => ({ [knob]: 2 * step })));
  return [singles, [...pairs, ...leaps]];
}

function moved(knobs: readonly string[], from: Settings, move: Settings): Settings | undefined {
  const steps = knobs.map((knob): [string, number] => [knob, (from[knob] ?? 0) + (move[knob] ?? 0)]);
  if (steps.some(([, step]) => Math.abs(step) > MOST_STEP)) return undefined;
  return Object.fromEntries(steps.filter(([, step]) => step !== 0));
}

export async function search(knobs: readonly string[], untunedSeconds: number, trials: Trials): Promise<Found> {
  let best = { settings: {} as Settings, seconds: untunedSeconds, gain: 1 };
  const tried = new Set(["{}"]);
  const rejected: Rejection[] = [];

  const wins = async (settings: Settings): Promise<boolean> => {
    if ((await trials.first(settings)) * LEAST_GAIN > best.seconds) return false;
    let [gain, seconds] = [Infinity, 0];
    for (let turn = 0; turn < TURNS; turn++) {
      best.seconds = await trials.again(best.settings);
      seconds = await trials.again(settings);
      gain = Math.min(gain, best.seconds / seconds);
      if (gain < LEAST_GAIN) return false;
    }
    best = { settings, seconds, gain: best.gain * gain };
    return true;
  };
  const improves = async (move: Settings): Promise<boolean> => {
    const settings = moved(knobs, best.settings, move);
    if (!settings || tried.has(JSON.stringify(settings)) || !trials.hasTime()) return false;
    tried.add(JSON.stringify(settings));
    return wins(settings).catch((error: Error) => {
      if (trials.hasTime()) rejected.push({ settings, reason: error.message });
      return false;
    });
  };

  const rings = movesOf(knobs);
  for (let ring = 0; ring < rings.length; ) {
    const before = best;
    for (const move of rings[ring]) while (await improves(move));
    ring = best === before ? ring + 1 : 0;
  }
  return { settings: best.settings, gain: best.gain, candidates: tried.size - 1, rejected };
}
