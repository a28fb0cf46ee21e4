/** Reads sums and products, for DTL and for MLIR's affine maps. */

import { placed, type Scanner } from "../scanner.ts";
import { LIMITS, leaf, node, type Operator, type Tree } from "./view.ts";

export function readInteger(scanner: Scanner): number {
  const { start } = scanner;
  const value = Number(scanner.expect(/(-?\d+|0x[\da-fA-F]+)(?![\w.])/y, "a whole number"));
  return Number.isSafeInteger(value) ? value : scanner.fail("This number passes 2^53.", scanner.since(start));
}

/** `readName` reads an operand that is no number and has no brackets round it. */
export function readExpression(scanner: Scanner, readName: () => Tree): Tree {
  let operations = 0;
  const chain = (operators: RegExp, operand: () => Tree): Tree => {
    const { start } = scanner;
    let tree = operand();
    for (let op = scanner.take(operators); op; op = scanner.take(operators)) {
      if (++operations > LIMITS.operations) scanner.fail(`An expression has at most ${LIMITS.operations} operations.`);
      const [word, left, right] = [op as Operator, tree, operand()];
      tree = placed(scanner.since(start), () => node(word, left, right));
    }
    return tree;
  };
  const sum = (): Tree => chain(/[+-]/y, () => chain(/\*/y, factor));
  const factor = (): Tree => {
    if (scanner.take("-")) return node("-", leaf(0), scanner.nested(factor));
    if (scanner.peek(/\d/y)) return leaf(readInteger(scanner));
    if (!scanner.take("(")) return readName();
    const inner = scanner.nested(sum);
    scanner.expect(")");
    return inner;
  };
  return sum();
}
