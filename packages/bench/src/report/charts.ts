/** The report's two charts, as static SVG. Names reach Vega only as data, which it prints as text. */

import { parse, View } from "vega";
import { type Config, compile, type TopLevelSpec } from "vega-lite";
import type { Ceilings } from "../results.ts";
import { type Row, rivalOf } from "../summary.ts";
import { formatRate, formatRatio } from "../units.ts";

const INK = "#1f2933";
const MUTED = "#616e7c";
const AHEAD = "#2f855a";
const BEHIND = "#c8553d";
const MOST_LABEL_CHARACTERS = 70;

const CONFIG: Config = {
  font: "system-ui, sans-serif",
  background: "transparent",
  view: { stroke: null },
  axis: {
    labelFontSize: 12,
    labelColor: MUTED,
    titleFontSize: 12,
    titleFontWeight: "normal",
    titleColor: MUTED,
    titlePadding: 10,
    gridColor: "#e9edf1",
    domain: false,
    ticks: false,
    labelPadding: 8,
    labelFlush: false,
  },
  legend: { labelFontSize: 12, labelColor: INK, title: null, symbolLimit: 0 },
};

async function toSvg(chart: TopLevelSpec): Promise<string> {
  const view = new View(parse(compile(chart, { config: CONFIG }).spec), { renderer: "none" });
  try {
    return await view.toSVG();
  } finally {
    view.finalize();
  }
}

/** The powers of `base` from the one at or under `least` to the one at or over `most`. */
function powers(base: number, least: number, most: number): number[] {
  const exponent = (value: number): number => Math.log(value) / Math.log(base);
  const first = Math.floor(exponent(least));
  return Array.from({ length: Math.ceil(exponent(most)) - first + 1 }, (_, step) => base ** (first + step));
}

function logScale(ticks: readonly number[]): { type: "log"; domain: number[]; nice: false } {
  return { type: "log", domain: [ticks[0], ticks[ticks.length - 1]], nice: false };
}

/** A bar for each workload, against its best peer, or else against the unfused loops. */
export async function speedUpChart(rows: readonly Row[], background = "transparent"): Promise<string | undefined> {
  const values = rows.flatMap(({ workload, label }, index) => {
    const best = rivalOf(workload);
    if (!best || !workload.time) return [];
    const ratio = best.time.seconds / workload.time.seconds;
    const caption = `${formatRatio(ratio)} vs ${best.name}`;
    return {
      label: `${index + 1}. ${label}`,
      ratio,
      end: Math.max(ratio, 1),
      caption,
      color: ratio < 1 ? BEHIND : AHEAD,
    };
  });
  if (values.length === 0) return undefined;
  const ratios = values.map(({ ratio }) => ratio);
  const ticks = powers(Math.max(...ratios) > 50 ? 10 : 2, Math.min(1, ...ratios), Math.max(2, ...ratios));
  const scale = logScale(ticks);
  const axis = {
    values: ticks,
    labelExpr: "format(datum.value, '.3~r') + '×'",
    title: "The baseline's time over ours",
  };
  // Vega cannot measure text here, so the room for the labels comes from their length.
  const labelPadding = Math.min(MOST_LABEL_CHARACTERS, Math.max(...values.map(({ label }) => label.length))) * 7.2;
  const labels = {
    title: null,
    labelColor: INK,
    labelAlign: "left",
    labelPadding,
    labelLimit: 9.6 * MOST_LABEL_CHARACTERS,
  } as const;
  const y = { field: "label", type: "nominal", sort: null, axis: labels } as const;
  return toSvg({
    background,
    padding: 12,
    width: 420,
    height: { step: 26 },
    data: { values },
    layer: [
      {
        mark: { type: "bar", height: 16, cornerRadius: 2 },
        encoding: {
          y,
          x: { field: "ratio", type: "quantitative", scale, axis },
          x2: { datum: 1 },
          color: { field: "color", type: "nominal", scale: null },
        },
      },
      {
        mark: { type: "text", align: "left", dx: 6, fontSize: 12, color: INK },
        encoding: { y, x: { field: "end", type: "quantitative" }, text: { field: "caption" } },
      },
      { data: { values: [{}] }, mark: { type: "rule", color: INK }, encoding: { x: { datum: 1 } } },
    ],
  });
}

/** Each workload's rate against its arithmetic intensity, under the measured ceilings. */
export async function rooflineChart(rows: readonly Row[], ceilings: Ceilings): Promise<string | undefined> {
  const points = rows.flatMap(({ operator, workload: { cost, time } }, index) =>
    time && cost && cost.flops > 0 && cost.bytes > 0
      ? {
          operator: operator.name,
          number: index + 1,
          intensity: cost.flops / cost.bytes,
          rate: cost.flops / time.seconds,
        }
      : [],
  );
  if (points.length === 0 || !ceilings.bytes) return undefined;
  const bandwidth = ceilings.bytes.perSecond;
  const flats = Object.entries(ceilings.matrixFlops).map(([dtype, { perSecond }]) => ({ dtype, perSecond }));
  const intensities = [...points.map(({ intensity }) => intensity), ...flats.map((flat) => flat.perSecond / bandwidth)];
  const across = powers(10, Math.min(...intensities) / 1.5, Math.max(...intensities) * 1.5);
  const [left, right] = [across[0], across[across.length - 1]];
  const top = flats.length > 0 ? Math.max(...flats.map(({ perSecond }) => perSecond)) : right * bandwidth;
  const rates = [...points.map(({ rate }) => rate), left * bandwidth, top];
  const up = powers(10, Math.min(...rates), Math.max(...rates) * 1.5);

  const segments = [
    { intensity: left, rate: left * bandwidth, toIntensity: top / bandwidth, toRate: top },
    ...flats.map(({ perSecond: rate }) => ({ intensity: rate / bandwidth, rate, toIntensity: right, toRate: rate })),
  ];
  const flatCaptions = flats.map(({ dtype, perSecond }) => ({
    intensity: right,
    rate: perSecond,
    caption: `${dtype} matrix rate, ${formatRate(perSecond, "FLOP")}`,
  }));
  const slopeCaption = {
    intensity: left,
    rate: left * bandwidth,
    caption: `copy bandwidth, ${formatRate(bandwidth, "B")}`,
  };
  const [width, height] = [820, 420];
  const angle = (-Math.atan2(height / (up.length - 1), width / (across.length - 1)) * 180) / Math.PI;
  const logAxis = (field: string, values: number[], title: string, labelExpr: string) =>
    ({
      field,
      type: "quantitative",
      scale: logScale(values),
      axis: { values, title, labelExpr },
    }) as const;
  const caption = { text: { field: "caption" } };
  return toSvg({
    width,
    height,
    encoding: {
      x: logAxis("intensity", across, "Operations for each byte moved", "format(datum.value, ',~r')"),
      y: logAxis("rate", up, "GFLOP/s", "format(datum.value / 1e9, ',~r')"),
    },
    layer: [
      {
        data: { values: segments },
        mark: { type: "rule", color: INK, strokeWidth: 2, strokeCap: "round" },
        encoding: { x2: { field: "toIntensity" }, y2: { field: "toRate" } },
      },
      {
        data: { values: flatCaptions },
        mark: { type: "text", align: "right", dy: -22, fontSize: 12, color: MUTED },
        encoding: caption,
      },
      {
        data: { values: [slopeCaption] },
        mark: { type: "text", align: "left", angle: 360 + angle, dx: 20, dy: -22, fontSize: 12, color: MUTED },
        encoding: caption,
      },
      {
        data: { values: points },
        mark: { type: "circle", size: 340, opacity: 0.9, stroke: "white" },
        encoding: {
          color:
            new Set(points.map(({ operator }) => operator)).size <= 8
              ? { field: "operator", type: "nominal", sort: null, scale: { scheme: "dark2" } }
              : { value: AHEAD },
        },
      },
      {
        data: { values: points },
        mark: { type: "text", color: "white", fontSize: 10, fontWeight: "bold", dy: 0.5 },
        encoding: { text: { field: "number" } },
      },
    ],
  });
}
