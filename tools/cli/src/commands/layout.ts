import { asAnyLayout, drawLayout, evaluateLayout, placed, printValue } from "@einkorn/layout";
import { replaceFile } from "@einkorn/runtime";
import { Source } from "@einkorn/spec";
import type { Command } from "commander";
import type { Outcome } from "../outcome.ts";
import { reporting } from "../usage.ts";

async function layout(expression: string, { svg }: { svg?: string | true }): Promise<Outcome> {
  const source = new Source(expression, "<layout>");
  const value = source.locating(() => evaluateLayout(source.text));
  const result = printValue(value);
  if (svg === undefined) return { ok: true, data: { result }, text: result };
  const drawing = source.locating(() =>
    placed({ start: 0, end: source.text.length }, () => drawLayout(asAnyLayout(value))),
  );
  if (svg === true || svg === "-") return { ok: true, data: { result, svg: drawing }, text: drawing.trimEnd() };
  await replaceFile(svg, drawing);
  return { ok: true, data: { result, file: svg }, text: result };
}

export function declare(command: Command): void {
  command
    .argument("<expression>", "such as 'composition((6,9):(19,69), (6,3):(3,1))'")
    .option("--svg [file]", "draw the layout, into this file or else to the output")
    .allowUnknownOption()
    .action(reporting(layout));
}
