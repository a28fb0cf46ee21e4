/** A kernel as BANG C, in two forms, and the C that picks one and launches it. */

import type { Kernel, ScratchpadTarget } from "@einkorn/compiler";
import type { LaunchSite, PrintedLaunch } from "../c/print-launch.ts";
import { declaration, spell, spellCode } from "../c/spelling.ts";
import { identifier as cIdentifier, cString } from "../c/text.ts";
import type { Code } from "../cpu/index.ts";
import { renderTemplate } from "../python/package-files.ts";
import { lowerTask, type Task } from "../scratchpad/index.ts";
import { INSTRUCTIONS } from "./instructions.ts";

const GIVEN = { local: "ek_local", weights: "ek_wram", task: "ek_task", tasks: "ek_tasks", programs: "ek_programs" };
const BUILT_IN =
  /^(half|math_errhandling|(task|core|cluster)(Id|Dim)[XYZ]?|cnrt\w*|(const|static|dynamic|reinterpret)_cast)$/;

const identifier = (name: string): string => (BUILT_IN.test(name) ? `${name}_` : cIdentifier(name));

/** A kernel reports a fault by its number, from 1, and the host has the words. */
function numberFaults(body: readonly Code[], messages: string[]): Code[] {
  return body.map((code): Code => {
    if (code.kind === "for") return { ...code, body: numberFaults(code.body, messages) };
    if (code.kind === "if")
      return {
        ...code,
        body: numberFaults(code.body, messages),
        otherwise: numberFaults(code.otherwise ?? [], messages),
      };
    if (code.kind !== "fail") return code;
    if (!messages.includes(code.message)) messages.push(code.message);
    const value = { kind: "literal", type: "i64", value: BigInt(messages.indexOf(code.message) + 1) } as const;
    return { kind: "assign", name: { kind: "name", type: "i64", name: "*ek_fault" }, value };
  });
}

function describeForm(name: string, task: Task, general: boolean, { cores }: ScratchpadTarget) {
  const messages: string[] = [];
  const [setup, body] = [spellCode(task.setup), spellCode(numberFaults(task.body, messages))];
  const words = new Set([...setup, ...body, spell(task.fits)].join(" ").split(/\W+/));
  const parameters = task.parameters.filter((parameter) => words.has(parameter.name.name));
  return {
    name: general ? `${name}_general` : name,
    ...{ general, setup, body, parameters },
    declared: parameters.map((parameter) => `, ${declaration(parameter.name)}`).join(""),
    passed: parameters.map((parameter) => `, ${parameter.name.name}`).join(""),
    localBytes: task.localBytes.name,
    fits: spell(task.fits),
    cores: task.sharing === "unsafe" ? 1 : cores,
    atomic: task.sharing === "atomic",
    messages: messages.map(cString).join(", "),
  };
}

/** `keep` is handed the BANG C. */
export function printLaunch(
  kernel: Kernel,
  site: LaunchSite,
  target: ScratchpadTarget,
  keep: (source: string) => void,
): PrintedLaunch {
  const options = { target, instructions: INSTRUCTIONS, isDense: site.isDense, spell: identifier, given: GIVEN };
  const name = site.name.replace(/^ek_kernel/, `ek_${site.operator.length}${site.operator}`);
  const tasks = [true, false].map((vectors) => lowerTask(kernel, vectors, options));
  const forms = tasks.map((task, at) => describeForm(name, task, at > 0, target));
  for (const form of forms) keep(renderTemplate("bangc/templates/kernel.mlu.hbs", form));
  const used = new Set(forms.flatMap(({ parameters }) => parameters.map((parameter) => parameter.name.name)));
  const parameters = tasks[0].parameters.filter((parameter) => used.has(parameter.name.name));
  const declared = parameters.map((parameter) => `, ${declaration(parameter.name)}`).join("");
  return {
    definitions: [renderTemplate("bangc/templates/launch.c.hbs", { name: site.name, declared, forms })],
    lines: [],
    call: `${site.name}(${["call", site.narrow, site.programs, ...parameters.map(({ argument }) => site.passed(argument))].join(", ")})`,
    routines: [],
  };
}
