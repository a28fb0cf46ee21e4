/** The state of printing one kernel: its lines so far, its names, and the parameters that it turned out to need. */

import type { Axis, Buffer, Value, Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { atom, type Code, wrapped } from "../python/expression.ts";
import { indent, PythonNames } from "../python/names.ts";
import type { Box, Surroundings } from "./boxes.ts";
import type { Dialect } from "./dialect.ts";
import type { KernelFacts, StatementOf } from "./facts.ts";
import { Tiles } from "./tiles.ts";

/** A printed value. */
export interface Tile extends Code {
  /** Its axes, in the order that the tile holds them. */
  readonly axes: readonly Axis[];
  /** Whether it is a Python number while the kernel is compiled. Such a number has no type, and Python's arithmetic. */
  readonly constant?: boolean;
  /** If it has not been widened: the type that it was stored in. */
  readonly stored?: DType;
}

export interface PlacedAxis {
  readonly statement: StatementOf<"axis">;
  readonly start: Tile;
  readonly stop: Tile;
  readonly lanes: Tile;
  /** Missing if every lane is live. */
  readonly live?: Tile;
}

export interface BufferParameter {
  readonly name: string;
  readonly strides: readonly string[];
}

export interface BoxParameter {
  readonly name: string;
  readonly transposed: string;
  readonly buffer: Buffer;
  readonly box: Box;
  readonly isStore: boolean;
}

export class KernelScope implements Surroundings {
  readonly names: PythonNames;
  readonly tiles: Tiles;
  readonly buffers = new Map<Buffer, BufferParameter>();
  readonly symbols = new Map<string, Value & { kind: "symbol" }>();
  readonly boxes: BoxParameter[] = [];
  readonly patches: { name: string; buffer: Buffer; blocks: readonly Value[]; isStore: boolean }[] = [];
  variables = new Map<Variable, Tile>();
  definitions = new Map<Variable, StatementOf<"let" | "loop">>();
  axes = new Map<Axis, PlacedAxis>();
  lines: string[] = [];
  /** The messages of its checks. */
  readonly checks: string[] = [];
  /** Whether the kernel reads the constant `STAGES`. */
  usesStages = false;
  /** Assignments that are left out unless a later line reads their name. */
  private readonly optional = new Map<string, string>();

  constructor(
    readonly facts: KernelFacts,
    readonly dialect: Dialect,
    readonly options: { readonly fastMaths: boolean; readonly tensorCopy: boolean },
  ) {
    this.names = new PythonNames(dialect.spelling.reserved);
    this.tiles = new Tiles(dialect.spelling);
    for (const { name } of [...facts.kernel.buffers, ...facts.kernel.scalars]) this.names.of(name);
  }

  definition(variable: Variable): StatementOf<"let" | "loop"> | undefined {
    return this.definitions.get(variable);
  }

  placement(axis: Axis): StatementOf<"axis"> {
    return this.placed(axis).statement;
  }

  placed(axis: Axis): PlacedAxis {
    const placed = this.axes.get(axis);
    if (!placed) throw new Error(`The axis ${axis.name} is used outside its scope.`);
    return placed;
  }

  variable(variable: Variable): Tile {
    const tile = this.variables.get(variable);
    if (!tile) throw new Error(`The variable ${variable.name} is used outside its scope.`);
    return tile;
  }

  buffer(buffer: Buffer): BufferParameter {
    const name = this.names.of(buffer.name);
    const parameter = this.buffers.get(buffer) ?? {
      name,
      strides: buffer.shape.map((_, axis) => this.names.fresh(`${buffer.name}_stride${axis}`)),
    };
    this.buffers.set(buffer, parameter);
    return parameter;
  }

  /** Every assignment gets a name of its own, since a name that is assigned again is carried round a loop. */
  assign(hint: string, tile: Tile): Tile {
    const name = this.names.fresh(hint);
    this.lines.push(`${name} = ${tile.text}`);
    return { ...tile, ...atom(name) };
  }

  assignCall(hint: string, callee: string, args: readonly string[]): Code {
    const name = this.names.fresh(hint);
    this.lines.push(...wrapped(`${name} = ${callee}(`, args, ")"));
    return atom(name);
  }

  assignIfRead(hint: string, tile: Tile): Tile {
    const named = this.assign(hint, tile);
    this.optional.set(`${named.text} = ${tile.text}`, named.text);
    return named;
  }

  /** Prints a nested body, whose names end with it. */
  nest(header: string, print: () => void): void {
    const { variables, definitions, axes, lines } = this;
    this.variables = new Map(variables);
    this.definitions = new Map(definitions);
    this.axes = new Map(axes);
    this.lines = [];
    print();
    const body = this.finishedLines();
    Object.assign(this, { variables, definitions, axes, lines });
    lines.push(header, ...indent(body));
  }

  /** The lines of the current body, without the optional ones that nothing reads. */
  finishedLines(): string[] {
    const read = new Set<string>();
    const kept = this.lines.toReversed().filter((line) => {
      const name = this.optional.get(line);
      if (name !== undefined && !read.has(name)) return false;
      if (!line.trimStart().startsWith("#")) for (const word of line.match(/\w+/g) ?? []) read.add(word);
      return true;
    });
    return read.size > 0 ? kept.reverse() : [...kept.reverse(), "pass"];
  }
}
