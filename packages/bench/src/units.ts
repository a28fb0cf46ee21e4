/** Figures as people read them: three digits and a unit. */

function threeDigits(value: number): string {
  return value >= 99.95 ? value.toFixed(0) : value.toPrecision(3);
}

function scaled(value: number, units: readonly (readonly [number, string])[]): string {
  const [size, unit] = units.find(([size]) => value >= size * 0.9995) ?? units[units.length - 1];
  return `${threeDigits(value / size)} ${unit}`;
}

export function formatSeconds(seconds: number): string {
  return scaled(seconds, [
    [1, "s"],
    [1e-3, "ms"],
    [1e-6, "µs"],
  ]);
}

/** `unit` is `B` or `FLOP`. */
export function formatRate(perSecond: number, unit: string): string {
  return scaled(perSecond, [
    [1e12, `T${unit}/s`],
    [1e9, `G${unit}/s`],
    [1e6, `M${unit}/s`],
  ]);
}

export function formatRatio(ratio: number): string {
  return `${ratio >= 10 ? threeDigits(ratio) : ratio.toFixed(2)}×`;
}

export function formatShare(share: number): string {
  return `${(share * 100).toFixed(0)}%`;
}

export function formatError(error: number): string {
  return error === 0 ? "0" : error.toExponential(1);
}
