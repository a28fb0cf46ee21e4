/** Progress on stderr: a bar on a terminal, and a line for each step elsewhere. */

import { SingleBar } from "cli-progress";
import { oneLine } from "./text.ts";

/** `fraction` is how much of the whole is done, from 0 to 1. */
export type ShowProgress = (fraction: number, step: string) => void;

export async function withProgress<Result>(work: (show: ShowProgress) => Promise<Result>): Promise<Result> {
  if (!process.stderr.isTTY) {
    let last = "";
    return work((fraction, step) => {
      if (step !== last) console.error(`[${String(Math.floor(fraction * 100)).padStart(3)}%] ${oneLine(step)}`);
      last = step;
    });
  }
  const format = "{bar} {percentage}% {duration_formatted} {step}";
  const glyphs = { barCompleteChar: "█", barIncompleteChar: "░" };
  const bar = new SingleBar({ format, ...glyphs, barsize: 20, clearOnComplete: true, linewrap: true });
  bar.start(1, 0, { step: "" });
  try {
    return await work((fraction, step) => {
      bar.update(fraction, { step: oneLine(step) });
      // The step that follows may hold the event loop for seconds, so the bar cannot wait for its timer.
      bar.render();
    });
  } finally {
    bar.stop();
  }
}
