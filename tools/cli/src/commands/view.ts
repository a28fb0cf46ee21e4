import { namedDtu } from "@einkorn/compiler";
import {
  analyseView,
  bindParams,
  configureDtu,
  DtuModel,
  isInBounds,
  offsetsOf,
  printAffine,
  printDtl,
  printLayout,
  printWrites,
  type View,
} from "@einkorn/layout";
import { findView } from "@einkorn/runtime";
import { type ViewFile, viewSpecText, viewsIn } from "@einkorn/spec";
import { type Command, Option } from "commander";
import { named, parsePairs } from "../arguments.ts";
import { type Outcome, UsageError } from "../outcome.ts";
import { table } from "../text.ts";
import { repeated, reporting } from "../usage.ts";

const FORMATS = ["analysis", "offsets", "spec", "affine", "dtl", "dtu"] as const;
/** As JSON, more would pass the longest string that Node can make. */
const MOST_PRINTED = 2 ** 24;

interface ViewFlags {
  readonly to: (typeof FORMATS)[number];
  readonly set?: string[];
  readonly size?: string;
  readonly target?: string;
  readonly model?: boolean;
}

function wholeOf(what: string, text: string): number {
  if (!/^[+-]?\d{1,15}$/.test(text)) throw new UsageError(`${what} takes a whole number, not "${text}".`);
  return Number(text);
}

function paramsFor({ params }: View, { set, to }: ViewFlags): Record<string, number> {
  const given = parsePairs("--set", set);
  const names = params.map(({ name }) => name);
  const unknown = [...given.keys()].find((name) => !names.includes(name));
  if (unknown) throw new UsageError(`The view has no param "${unknown}". It has: ${names.join(", ") || "none"}.`);
  const missing = params
    .filter(({ name, fallback }) => fallback === undefined && !given.has(name))
    .map(({ name }) => name);
  if (missing.length > 0 && ["analysis", "offsets", "dtu"].includes(to)) {
    throw new UsageError(`The view needs a value for ${missing.join(", ")}. Give each as --set ${missing[0]}=NUMBER.`);
  }
  return Object.fromEntries([...given].map(([name, text]) => [name, wholeOf(`The param ${name}`, text)]));
}

function describe(view: View, size: number | undefined): Outcome {
  const analysis = analyseView(view);
  const { length, shape, range, oneToOne, plain } = analysis;
  const inBounds = size === undefined ? undefined : isInBounds(analysis, size);
  const layout = plain && { offset: plain.offset, layout: printLayout(plain.layout) };
  const UNKNOWN = "not known, since the view is large and not linear";
  const verdict = (holds: boolean | undefined): string => (holds === undefined ? UNKNOWN : holds ? "yes" : "no");
  const least = !range ? "yes" : range.least < 0 ? "no" : `for a store of ${range.most + 1} elements or more`;
  const rows = [
    ["elements", `${length}${shape ? `, as [${shape.join(", ")}]` : ""}`],
    ["offsets", range ? `${range.least} to ${range.most}` : range === null ? "none" : UNKNOWN],
    ["in bounds", size === undefined && range !== undefined ? least : verdict(inBounds)],
    ["one-to-one", verdict(oneToOne)],
    [
      "plain layout",
      layout ? `${layout.layout}, from offset ${layout.offset}` : verdict(layout === null ? false : undefined),
    ],
  ];
  return {
    ok: inBounds !== false,
    data: { length, shape, range, inBounds, oneToOne, plain: layout },
    text: table(rows),
  };
}

const listed = (offsets: number[]): Outcome => ({ ok: true, data: { offsets }, text: JSON.stringify(offsets) });
const printed = (text: string, more: object = {}): Outcome => ({
  ok: true,
  data: { text, ...more },
  text: text.trimEnd(),
});

async function convert(file: ViewFile, flags: ViewFlags): Promise<Outcome> {
  const { view, source, name } = file;
  const params = paramsFor(view, flags);
  const machine = flags.to === "dtu" ? await named(() => namedDtu(flags.target ?? "dtu")) : undefined;
  return source.locating(() => {
    if (machine) {
      const writes = configureDtu(view, params, machine);
      if (!flags.model) return printed(printWrites(writes), { writes });
      const model = new DtuModel(machine, writes);
      if (model.length > MOST_PRINTED / 16)
        throw new UsageError(`--model runs at most ${MOST_PRINTED / 16} elements. Use smaller sizes.`);
      return listed(Array.from({ length: model.length }, (_, position) => model.offsetAt(position)));
    }
    const bound = bindParams(view, params, flags.to === "analysis" || flags.to === "offsets");
    if (flags.to === "analysis")
      return describe(bound, flags.size === undefined ? undefined : wholeOf("--size", flags.size));
    if (flags.to === "offsets") return listed(offsetsOf(bound, MOST_PRINTED));
    return printed(
      flags.to === "spec"
        ? viewSpecText({ ...file, view: bound })
        : flags.to === "dtl"
          ? printDtl(bound)
          : printAffine(bound, name),
    );
  });
}

async function view(name: string | undefined, flags: ViewFlags): Promise<Outcome> {
  if ((flags.model || flags.target) && flags.to !== "dtu")
    throw new UsageError("--model and --target go with --to dtu.");
  if (flags.size !== undefined && flags.to !== "analysis") throw new UsageError("--size goes with --to analysis.");
  if (name !== undefined) return convert(await named(() => findView(name)), flags);
  const views = [...viewsIn()].map(([each, file]) => ({ name: each, summary: findView(file).summary, file }));
  return { ok: true, data: { views }, text: table(views.map((each) => [each.name, each.summary])) };
}

export function declare(command: Command): void {
  command
    .argument("[view]", "a file of DTL or Affine, or the name of a view that ships. Without it, list those")
    .addOption(new Option("--to <format>", "what to print").choices(FORMATS).default("analysis"))
    .option("--set <name=value>", "give a param; may be repeated", repeated)
    .option("--size <elements>", "the length of the store, to say whether the view is in bounds")
    .option("--target <name>", "the target that describes the DTU (default: dtu)")
    .option("--model", "run the DTU's register writes in a software model, and print its offsets")
    .action(reporting(view));
}
