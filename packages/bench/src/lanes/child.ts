/** An object that lives in a Node process of its own, so that it works beside others and may crash alone. */

import { type ChildProcess, fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import { EinkornError, installPath } from "@einkorn/spec";
import type { Services, Setup } from "./child-main.ts";

export interface Request {
  readonly service: keyof Services;
  /** Given with the first call. */
  readonly setup?: Setup;
  readonly method: string;
  readonly args: readonly unknown[];
}

export type Reply = { readonly step: string } | { readonly result: unknown } | { readonly error: string };

type Served<Name extends keyof Services> = ReturnType<Services[Name]>;
type Method = (...args: never[]) => unknown;

const PRINTED_LIMIT = 600;

/** The bundle has the child's entry beside this code. Source needs a loader. */
function startChild(): ChildProcess {
  const isSource = import.meta.url.endsWith(".ts");
  return fork(fileURLToPath(new URL(isSource ? "child-main.ts" : "child-main.js", import.meta.url)), {
    execArgv: isSource ? ["--import", installPath("node_modules/tsx/dist/loader.mjs")] : [],
    env: isSource ? { ...process.env, TSX_TSCONFIG_PATH: installPath("tsconfig.json") } : process.env,
    detached: true,
    serialization: "advanced",
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
}

function endGroup(child: ChildProcess | undefined): void {
  try {
    if (child?.pid) process.kill(-child.pid, "SIGKILL");
  } catch {
    // The group has ended already.
  }
}

/** Starts on the first call, and again after a crash. It takes one call at a time. */
export class Child<Name extends keyof Services> {
  private process?: ChildProcess;
  private printed = "";

  constructor(
    private readonly service: Name,
    private readonly setup: Setup,
    private readonly onStep: (step: string) => void = () => {},
  ) {}

  call<Key extends keyof Served<Name> & string>(
    method: Key,
    ...args: Parameters<Extract<Served<Name>[Key], Method>>
  ): Promise<Awaited<ReturnType<Extract<Served<Name>[Key], Method>>>> {
    const isNew = !this.process;
    const child = this.process ?? this.start();
    return new Promise((done, fail) => {
      const finish = (): unknown => child.off("message", onReply).off("exit", onEnd).off("error", onEnd);
      const onReply = (reply: Reply): void => {
        if ("step" in reply) this.onStep(reply.step);
        else {
          finish();
          if ("error" in reply) fail(new EinkornError(reply.error));
          else done(reply.result as never);
        }
      };
      const onEnd = (cause: unknown, signal?: string): void => {
        finish();
        fail(new EinkornError(`The process stopped (${signal ?? cause}). ${this.printed}`.trim()));
      };
      child.on("message", onReply).on("exit", onEnd).on("error", onEnd);
      const specs = this.setup.specs.map(({ source, file }) => ({ source, file }));
      child.send({
        service: this.service,
        setup: isNew ? { ...this.setup, specs } : undefined,
        method,
        args,
      } satisfies Request);
    });
  }

  private start(): ChildProcess {
    const child = startChild();
    this.printed = "";
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.printed = (this.printed + text).slice(-PRINTED_LIMIT);
    });
    const forget = (): void => {
      endGroup(child);
      if (this.process === child) this.process = undefined;
    };
    this.process = child.on("exit", forget).on("error", forget);
    return child;
  }

  /** Lets the object end what it has started, then ends the process. */
  async close(): Promise<void> {
    if (this.process) await this.call("close" as never, ...([] as never)).catch(() => undefined);
    this.kill();
  }

  /** Ends the process at once, whatever it is doing, with all that it has started. */
  kill(): void {
    endGroup(this.process);
    this.process = undefined;
  }
}
