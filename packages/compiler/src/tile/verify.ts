/** Throws if a kernel breaks a rule of the tile program. */

import { type Kernel, type Statement, valuesOf } from "./program.ts";
import { type Axis, axesOfAccess, type Value, type Variable, visitValues } from "./value.ts";

const within = (inner: readonly Axis[], outer: readonly Axis[]): boolean => inner.every((axis) => outer.includes(axis));

export function verifyKernel(kernel: Kernel): void {
  const expect = (holds: boolean, what: string): void => {
    if (!holds) throw new Error(`The kernel ${kernel.name} is malformed: ${what}.`);
  };

  const verifyValue = (value: Value, known: ReadonlySet<Variable | Axis>): void => {
    if (value.kind === "variable") expect(known.has(value.variable), `${value.variable.name} is out of scope`);
    if (value.kind === "lane" || value.kind === "live")
      expect(known.has(value.axis), `${value.axis.name} is out of scope`);
    if (value.kind === "symbol")
      expect(
        kernel.scalars.some((scalar) => scalar.name === value.name && scalar.type === value.type),
        `${value.name} is not passed`,
      );
    if (value.kind === "load")
      expect(value.access.indices.length === value.access.buffer.shape.length, "a load has the wrong rank");
    if (value.kind === "apply") {
      const operands = value.op === "select" ? value.operands.slice(1) : value.operands;
      expect(
        operands.every((operand) => operand.type === operands[0].type),
        `the operands of ${value.op} differ in type`,
      );
    }
  };

  const verifyAxes = (statement: Statement): void => {
    if (
      statement.kind === "let" ||
      statement.kind === "set" ||
      statement.kind === "reduce" ||
      statement.kind === "scan"
    ) {
      const along = "axis" in statement ? [statement.axis] : [];
      expect(
        within(statement.value.axes, [...statement.target.axes, ...along]) && within(along, statement.value.axes),
        `the axes of ${statement.target.name} are not those of its value`,
      );
      expect(
        statement.value.type === statement.target.type,
        `the type of ${statement.target.name} is not that of its value`,
      );
    } else if (statement.kind === "dot") {
      const sides = [statement.left, statement.right];
      const shaped = sides.every(
        (side, at) => side.axes.length === 2 && within([statement.axis, statement.target.axes[at]], side.axes),
      );
      expect(shaped && statement.target.axes.length === 2, `${statement.target.name} is no matrix product`);
    } else if (statement.kind === "store") {
      expect(
        within([...axesOfAccess(statement.access), ...statement.value.axes], statement.axes),
        `a store to ${statement.access.buffer.name} lacks an axis`,
      );
    } else if (statement.kind === "loop" || statement.kind === "branch" || statement.kind === "axis") {
      expect(
        valuesOf(statement).every((value) => value.axes.length === 0),
        `a ${statement.kind} depends on a tile`,
      );
    }
  };

  const verifyBody = (body: readonly Statement[], outer: Iterable<Variable | Axis>): void => {
    const known = new Set(outer);
    for (const statement of body) {
      visitValues(valuesOf(statement), (value) => verifyValue(value, known));
      verifyAxes(statement);
      if (statement.kind === "axis") known.add(statement.axis);
      if ("body" in statement)
        verifyBody(statement.body, statement.kind === "loop" ? [...known, statement.counter] : known);
      if (!("target" in statement)) continue;
      const changes = statement.kind === "set" || ("accumulate" in statement && statement.accumulate);
      expect(
        changes ? known.has(statement.target) && statement.target.mutable : !known.has(statement.target),
        `${statement.target.name} is not declared once`,
      );
      known.add(statement.target);
    }
  };
  verifyBody(kernel.body, [kernel.program]);
}
