/** Prints a kernel's body, statement by statement. */

import { allStatements, type Statement, type Value, type Variable, valuesOf } from "@einkorn/compiler";
import { atom, infix, prefix, wrapped } from "../python/expression.ts";
import { commentLines, pythonString } from "../python/names.ts";
import { printStore } from "./accesses.ts";
import { bindingStops, steppingLoop } from "./boxes.ts";
import { printDot, printReduce, printScan, printSort } from "./collectives.ts";
import type { StatementOf } from "./facts.ts";
import type { KernelScope, Tile } from "./scope.ts";
import { tile } from "./tiles.ts";
import { ValuePrinter } from "./values.ts";

const LONGEST_CONSTANT = 40;

export class BodyPrinter {
  private readonly sensitive: ReadonlySet<Value>;
  /** For each check that is put off until its loop ends, the tile that gathers its failures. */
  private readonly failures = new Map<Statement, Tile>();

  constructor(private readonly scope: KernelScope) {
    this.sensitive = scope.facts.sensitiveValues();
  }

  print(body: readonly Statement[]): void {
    for (const statement of body) {
      const hint = "target" in statement ? statement.target.name : statement.kind;
      this.statement(statement, new ValuePrinter(this.scope, this.sensitive, valuesOf(statement), hint));
    }
  }

  private statement(statement: Statement, values: ValuePrinter): void {
    const { scope } = this;
    switch (statement.kind) {
      case "axis":
        this.axis(statement, values);
        break;
      case "let":
        this.let(statement, values);
        break;
      case "set":
        this.write(statement.target, values.print(statement.value), true, values);
        break;
      case "reduce":
        this.write(statement.target, printReduce(statement, values), statement.accumulate, values);
        break;
      case "dot":
        this.write(statement.target, printDot(statement, values), statement.accumulate, values);
        break;
      case "scan":
        scope.variables.set(statement.target, printScan(statement, values));
        break;
      case "sort":
        this.write(statement.target, printSort(statement, values), false, values);
        break;
      case "store":
        printStore(statement, values);
        break;
      case "check":
        this.check(statement, values);
        break;
      case "loop":
        this.loop(statement, values);
        break;
      case "branch":
        scope.nest(`if ${values.print(statement.condition).text}:`, () => this.print(statement.body));
        break;
      case "barrier":
        scope.lines.push(...scope.dialect.barrier);
        break;
      case "comment":
        scope.lines.push(...commentLines(statement.text));
        break;
      default:
        statement satisfies never;
    }
  }

  private write(target: Variable, value: Tile, overwrite: boolean, values: ValuePrinter): void {
    const { scope } = this;
    const whole = values.spread(value, target.axes, target.type);
    if (overwrite) scope.lines.push(`${scope.variable(target).text} = ${whole.text}`);
    else scope.variables.set(target, scope.assign(target.name, whole));
  }

  private let(statement: StatementOf<"let" | "set">, values: ValuePrinter): void {
    const { scope } = this;
    const { target, value } = statement;
    const element = values.unwidened(value);
    const isPlain = !target.mutable && element.axes.length === target.axes.length;
    // Its widening, if any, is a method that can be added to the end of the line.
    const isLoad =
      value.kind === "load" && value.type !== "bool" && values.print(value).text.split(".")[0] === element.text;
    // An operand of a dot stays as it was loaded, so that it can stay in shared memory.
    if (scope.facts.dotOperands.has(target) && element.stored && element.axes.length === target.axes.length) {
      scope.variables.set(target, values.named(element, target.name));
    } else if (isPlain && element.constant && element.text.length < LONGEST_CONSTANT) {
      // Assigned to a name, it would stop being a constant.
      scope.variables.set(target, element);
    } else if (isPlain && isLoad && !scope.lines.at(-1)?.startsWith(" ")) {
      // The line that was just printed is the load, whose name can serve.
      const whole = values.print(value);
      scope.lines.push(scope.lines.pop() + whole.text.slice(element.text.length));
      scope.variables.set(target, tile(element, element.axes));
    } else {
      this.write(target, values.print(value), false, values);
    }
    scope.definitions.set(target, { ...statement, kind: "let" });
  }

  private axis(statement: StatementOf<"axis">, values: ValuePrinter): void {
    const { scope } = this;
    const { converted, joined } = scope.tiles;
    const { axis } = statement;
    const block = values.print(axis.block);
    const bound = (value: Value, hint: string): Tile => {
      const printed = values.print(value);
      const changes = value.kind === "variable" && value.variable.mutable;
      return changes ? scope.assignIfRead(hint, printed) : values.named(printed, hint);
    };
    const start = bound(statement.start, `${axis.name}_start`);
    const stop = bound(statement.stop, `${axis.name}_stop`);
    const offsets = tile(scope.dialect.spelling.offsets(block), [axis]);
    const counted = start.constant ? converted(offsets, "INDEX") : offsets;
    const lanes = scope.assignIfRead(axis.name, start.text === "0" ? counted : joined(start, "+", counted));
    if (bindingStops(statement, scope).length === 0) {
      scope.axes.set(axis, { statement, start, stop, lanes });
      return;
    }
    let live = joined(lanes, "<", stop);
    // The compiler drops the mask wherever the constant on the right is true.
    const loopStart = steppingLoop(statement, scope)?.start;
    if (stop.constant && start.text === "0") live = joined(live, "|", joined(stop, ">=", block));
    else if (stop.constant && loopStart?.kind === "literal" && loopStart.value === 0n) {
      live = joined(live, "|", tile(infix(infix(stop, "%", block), "==", atom("0")), []));
    }
    scope.axes.set(axis, { statement, start, stop, lanes, live: scope.assignIfRead(`${axis.name}_live`, live) });
  }

  private check(statement: StatementOf<"check">, values: ValuePrinter): void {
    const { scope } = this;
    const { conjunction, joined, typed } = scope.tiles;
    const condition = typed(values.print(statement.failed), "bool");
    const lives = statement.failed.axes.flatMap((axis) => scope.placed(axis).live ?? []);
    const failed = conjunction([condition, ...lives]) ?? condition;
    const gathered = this.failures.get(statement);
    if (gathered) scope.lines.push(`${gathered.text} = ${joined(gathered, "|", failed).text}`);
    else this.assertNone(failed, statement.message);
  }

  private assertNone(failed: Tile, message: string): void {
    const { lines, dialect, checks } = this.scope;
    if (!checks.includes(message)) checks.push(message);
    const [callee, ...args] = dialect.assertion(
      prefix("~", failed).text,
      pythonString(message),
      checks.indexOf(message),
    );
    lines.push(...wrapped(`${callee}(`, args, ")"));
  }

  private loop(statement: StatementOf<"loop">, values: ValuePrinter): void {
    const { scope } = this;
    const { counter, overlap, body } = statement;
    const inside = allStatements(body);
    const isInnermost = !inside.some(({ kind }) => kind === "loop");
    const bounds = valuesOf(statement).map((value) => values.print(value));
    if (bounds.every(({ constant }) => constant)) bounds[0] = scope.tiles.typed(bounds[0], counter.type);

    // A loop that holds an assertion is not pipelined.
    const isNew = (other: Statement): other is StatementOf<"check"> =>
      other.kind === "check" && !this.failures.has(other);
    const checks = isInnermost || overlap ? [...new Set(inside.filter(isNew))] : [];
    const gathered = checks.map((check) => {
      const { axes } = check.failed;
      const none = scope.tiles.common("zeros", values.shape(axes), scope.dialect.spelling.numberTypes.bool);
      const failures = scope.assign("failed", tile(none, axes));
      this.failures.set(check, failures);
      return failures;
    });
    const name = scope.names.fresh(counter.name);
    scope.nest(`for ${name} in ${scope.dialect.range(statement, bounds, scope).text}:`, () => {
      scope.variables.set(counter, tile(atom(name), []));
      scope.definitions.set(counter, statement);
      this.print(body);
    });
    checks.forEach((check, at) => {
      this.assertNone(gathered[at], check.message);
      this.failures.delete(check);
    });
  }
}
