/** A Python process that stays up between calls, so that PyTorch is imported and each kernel compiled once. */

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { ArgumentError, EinkornError, installPath, RunError } from "@einkorn/spec";
import { findPython } from "./environment.ts";
import { encodeMessage, MessageReader } from "./wire.ts";

export interface WorkerOptions {
  /** Added to the environment. */
  readonly env?: Readonly<Record<string, string>>;
  /** The packages that the Python must have. */
  readonly packages?: readonly string[];
}

export interface CallOptions {
  /** Where tensors are put. `best` is the GPU if there is one. The default is `cpu`. */
  readonly device?: "cpu" | "cuda" | "best";
}

interface Reply {
  readonly result?: unknown;
  readonly error?: { readonly kind: string; readonly message: string; readonly trace: string; readonly fatal: boolean };
}

interface Session {
  readonly child: ChildProcessWithoutNullStreams;
  readonly replies: MessageReader;
  readonly ended: Promise<string>;
  /** The end of what the process printed during this call. */
  printed: string;
}

/** As CUDA prints it, and as cuTile does. */
const DEVICE_ASSERTION = /Assertion `(.*)` failed|tile block: \[.*?\], position: \[.*?\]: (.*)/;

const PRINTED_LIMIT = 4000;

/** Starts on the first call, and again after a crash or a fault on the device. While idle it lets Node exit. */
export class PythonWorker {
  private session?: Session;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: WorkerOptions = {}) {}

  /**
   * Calls a function of a Python file with keyword arguments: JSON, bigints, and tensors, which keep their strides,
   * offsets and shared memory. Tensors in the result come back dense. Calls run one at a time, in order.
   */
  call<Result>(file: string, name: string, args: object = {}, options: CallOptions = {}): Promise<Result> {
    const request = { file, function: name, arguments: args };
    const result = this.queue.then(() => this.exchange(options.device ?? "cpu", request));
    this.queue = result.catch(() => undefined);
    return result as Promise<Result>;
  }

  async close(): Promise<void> {
    await this.queue;
    await this.stop();
  }

  private async stop(): Promise<string> {
    const session = this.session;
    this.session = undefined;
    if (!session) return "";
    holdNode(session.child, true);
    session.child.kill("SIGKILL");
    session.child.stdout.destroy();
    return session.ended;
  }

  private async start(): Promise<Session> {
    const { command } = await findPython(this.options.packages);
    const child = spawn(command, ["-B", installPath("packages/backends/src/python/worker/einkorn_worker.py")], {
      env: { ...process.env, ...this.options.env },
    });
    const ended = new Promise<string>((done) => {
      child.on("error", (error) => done(error.message));
      child.on("exit", (code, signal) => done(signal ?? `status ${code}`));
    });
    const session = { child, ended, printed: "", replies: new MessageReader(child.stdout[Symbol.asyncIterator]()) };
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      session.printed = (session.printed + text).slice(-PRINTED_LIMIT);
    });
    // A broken pipe shows as a missing reply.
    child.stdin.on("error", () => undefined);
    return session;
  }

  private async exchange(device: string, request: object): Promise<unknown> {
    if (this.session && (this.session.child.exitCode ?? this.session.child.signalCode) !== null) await this.stop();
    this.session ??= await this.start();
    const session = this.session;
    session.printed = "";
    const parts = [Buffer.from(`${device}\n`), ...encodeMessage(request)];
    holdNode(session.child, true);
    for (const part of parts) session.child.stdin.write(part);
    const reply = await (session.replies.next() as Promise<Reply>).catch(async () => {
      const cause = await this.stop();
      throw new EinkornError(`Python stopped (${cause}). ${session.printed}`.trim());
    });
    holdNode(session.child, false);
    if (!reply.error) return reply.result;
    const { kind, message, trace, fatal } = reply.error;
    if (fatal) await this.stop();
    if (kind === "ArgumentError") throw new ArgumentError(message);
    if (kind === "RunError") throw new RunError(message);
    const assertion = DEVICE_ASSERTION.exec(session.printed);
    if (fatal && assertion) throw new RunError(assertion[1] ?? assertion[2]);
    throw new EinkornError(`Python raised ${kind}: ${message}`, { cause: trace });
  }
}

function holdNode(child: ChildProcessWithoutNullStreams, held: boolean): void {
  for (const handle of [child, ...([child.stdin, child.stdout, child.stderr] as Socket[])]) {
    if (held) handle.ref();
    else handle.unref();
  }
}
