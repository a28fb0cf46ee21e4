/** Values on their way to and from a Python worker: a line of JSON, then the bytes of the tensors' buffers. */

import { ARRAY_TYPES, DTYPES, type DType, type Scalar, type Tensor } from "@einkorn/spec";

/** A number that reaches Python as a `float` even when it is whole. */
class PythonFloat {
  constructor(readonly value: number) {}
}

/** Params as Python should see them: every number is a `float`, and every bigint an `int`. */
export function pythonParams(params: Readonly<Record<string, Scalar>>): Record<string, unknown> {
  const entries = Object.entries(params);
  return Object.fromEntries(entries.map(([name, x]) => [name, typeof x === "number" ? new PythonFloat(x) : x]));
}

function isTensor(value: unknown): value is Tensor {
  return typeof value === "object" && value !== null && "data" in value && ArrayBuffer.isView(value.data);
}

/** Tensors that share memory here share it there too. */
export function encodeMessage(message: object): Uint8Array[] {
  const buffers: ArrayBufferLike[] = [];
  const json = JSON.stringify(message, (_key, value: unknown) => {
    if (typeof value === "bigint") return { $int: String(value) };
    if (value instanceof PythonFloat) return { $float: Object.is(value.value, -0) ? "-0" : String(value.value) };
    if (typeof value === "number" && !Number.isFinite(value)) return { $float: String(value) };
    if (!isTensor(value)) return value;
    const { dtype, shape, strides, data } = value;
    if (!buffers.includes(data.buffer)) buffers.push(data.buffer);
    const offset = value.offset + data.byteOffset / DTYPES[dtype].bytes;
    return { $tensor: buffers.indexOf(data.buffer), dtype, shape, strides, offset };
  });
  const lengths = JSON.stringify(buffers.map((buffer) => buffer.byteLength));
  return [Buffer.from(`${lengths}\n${json}\n`), ...buffers.map((buffer) => new Uint8Array(buffer))];
}

interface Tagged {
  readonly $int?: string;
  readonly $float?: string;
  readonly $tensor?: number;
  readonly dtype: DType;
  readonly shape: number[];
  readonly strides: number[];
}

function decodeJson(json: string, buffers: readonly ArrayBuffer[]): unknown {
  return JSON.parse(json, (_key, value: Tagged | null) => {
    if (value?.$int !== undefined) return BigInt(value.$int);
    if (value?.$float !== undefined) return Number(value.$float);
    if (value?.$tensor === undefined) return value;
    const { dtype, shape, strides } = value;
    return { dtype, shape, strides, offset: 0, data: new ARRAY_TYPES[dtype](buffers[value.$tensor]) };
  });
}

/** Reads messages from a stream of chunks. */
export class MessageReader {
  private rest: Buffer = Buffer.alloc(0);

  constructor(private readonly chunks: AsyncIterator<Buffer>) {}

  /** Throws if the stream ends first. */
  async next(): Promise<unknown> {
    const lengths: number[] = JSON.parse(await this.line());
    const json = await this.line();
    const buffers: ArrayBuffer[] = [];
    for (const length of lengths) buffers.push(await this.bytes(length));
    return decodeJson(json, buffers);
  }

  private async chunk(): Promise<Buffer> {
    const { done, value } = await this.chunks.next();
    if (done) throw new Error("The stream ended.");
    return value;
  }

  private async line(): Promise<string> {
    while (!this.rest.includes("\n")) this.rest = Buffer.concat([this.rest, await this.chunk()]);
    const end = this.rest.indexOf("\n");
    const line = this.rest.toString("utf8", 0, end);
    this.rest = this.rest.subarray(end + 1);
    return line;
  }

  private async bytes(length: number): Promise<ArrayBuffer> {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length; ) {
      if (this.rest.length === 0) this.rest = await this.chunk();
      const part = this.rest.subarray(0, length - filled);
      bytes.set(part, filled);
      filled += part.length;
      this.rest = this.rest.subarray(part.length);
    }
    return bytes.buffer;
  }
}
