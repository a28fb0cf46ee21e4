import { expect, test } from "vitest";
import { faultsOf, specText } from "./helpers.ts";

const faults = (compute: string) => faultsOf(specText(compute)).join("\n");

test.each([
  ["torch.float32[N]", "A type stands alone"],
  ["f32(N)", "A shape goes in square brackets"],
])("the tensor %s is told its spelling", (tensor, message) => {
  expect(faultsOf(specText("y[i] = x[i]").replace("f32[N]", tensor))).toEqual([expect.stringContaining(message)]);
});

test("faults in syntax", () => {
  expect(faults("y[i] = torch.exp(x[i])")).toMatchInlineSnapshot(
    `"7:10 There are no modules such as \`torch\`. Write \`exp\` by itself, if the language has it."`,
  );
  expect(faults("y[i] = x[i].exp()")).toMatchInlineSnapshot(
    `"7:14 There are no attributes or methods such as \`.exp\`. Sizes have names, and functions are called as in \`exp(x[i])\`."`,
  );
  expect(faults("y[i] = x[i][0]")).toMatchInlineSnapshot(
    `"7:14 Put all the subscripts in one pair of brackets, after a name: \`x[i, j]\`."`,
  );
  expect(faults("y[i] = sum(x[:])")).toMatchInlineSnapshot(
    `"7:16 There are no slices. Give every axis an index, and reduce over a generator: \`sum(x[m, n] for n in range(N))\`."`,
  );
  expect(faults("y[i] = x @ x")).toMatchInlineSnapshot(
    `"7:12 There is no \`@\`. Write the product out: \`sum(a[m, k] * b[k, n] for k in range(K))\`."`,
  );
  expect(faults("y[i] = x[i] if i > 0")).toMatchInlineSnapshot(
    `"7:23 A conditional needs its \`else\`, as in \`a if condition else b\`."`,
  );
  expect(faults("y[i] = x[i] for i in range(N)")).toMatchInlineSnapshot(
    `"7:15 A generator needs brackets: \`sum(x[i] for i in range(N))\`, or \`y[i] = (x[i] for i in range(N))\`."`,
  );
  expect(faults("y[i] = sum([x[j] for j in range(N)])")).toMatchInlineSnapshot(
    `"7:14 There are no lists. A reduction takes a bare generator: \`sum(x[i] for i in range(N))\`."`,
  );
  expect(faults("y[i] = (x[i] + 1")).toMatchInlineSnapshot(`"7:10 This \`(\` is never closed."`);
  expect(faults("y[i] = x[i])")).toMatchInlineSnapshot(`"7:14 This \`)\` closes nothing."`);
  expect(faults("y[i] = (x[i]]")).toMatchInlineSnapshot(`"7:15 Expected \`)\`, but found \`]\`."`);
  expect(faults("y[i] = x[i] +")).toMatchInlineSnapshot(
    `"7:16 Expected a value, but the line ends. To go on to the next line, put the expression in brackets."`,
  );
  expect(faults("y[i] = 2 x[i]")).toMatchInlineSnapshot(`"7:12 Expected an operator or the end, but found \`x\`."`);
  expect(faults("y[i] = x[i] − 1")).toMatchInlineSnapshot(
    `"7:15 The character U+2212 is not part of the language. Names, operators and spaces are ASCII."`,
  );
  expect(faults("y[i] = i > 0 && i < 2")).toMatchInlineSnapshot(`"7:16 Write \`and\` for \`&&\`."`);
  expect(faults("y[i] = i > 0 || i < 2")).toMatchInlineSnapshot(`"7:16 Write \`or\` for \`||\`."`);
  expect(faults("y[i] = !i")).toMatchInlineSnapshot(`"7:10 Write \`not\` for \`!\`."`);
  expect(faults("y[i] = i ? 1 : 0")).toMatchInlineSnapshot(
    `"7:12 A conditional is written \`a if condition else b\`."`,
  );
  expect(faults("y[i] -= x[i]")).toMatchInlineSnapshot(`"7:8 There is no \`-=\`. A statement uses \`=\` or \`+=\`."`);
  expect(faults("y[i] = float('inf')")).toMatchInlineSnapshot(
    `"7:16 There are no strings. Infinity is \`inf\`, and types are written without quotes."`,
  );
  expect(faults("y[i] = lambda")).toMatchInlineSnapshot(
    `"7:10 Expected a value, but found the reserved word \`lambda\`."`,
  );
  expect(faults("y[i] = 0\nfor i in range(N):")).toMatchInlineSnapshot(
    `"8:3 There are no \`for\` statements. Define each tensor by its elements, as in \`y[i] = x[i] + 1\`."`,
  );
  expect(faults("y[i] = sum(1 for a, b in range(N))")).toMatchInlineSnapshot(
    `"7:21 Give each index its own clause: \`for i in range(M) for j in range(N)\`."`,
  );
  expect(faults("y = softmax(x=x, x)")).toMatchInlineSnapshot(`"7:14 Arguments by name come after the others."`);
});

test("faults in names", () => {
  expect(faults("total = 1\ny[i] = x[i] / totl + zzz")).toMatchInlineSnapshot(`
    "8:17 Unknown name \`totl\`. Did you mean \`total\`?
    8:24 Unknown name \`zzz\`."
  `);
  expect(faults("y[i] = x[j]")).toMatchInlineSnapshot(
    `"7:12 Unknown name \`j\`. An index stands on the left of its definition, or in a clause \`for j in range(…)\`."`,
  );
  expect(faults("y[i] = expp(x[i])")).toMatchInlineSnapshot(`"7:10 Unknown function \`expp\`. Did you mean \`exp\`?"`);
  expect(faults("y[i] = relu(x[i]) + float32(1)")).toMatchInlineSnapshot(`
    "7:10 Unknown function \`relu\`. Write \`max(a, 0)\`.
    7:23 Unknown function \`float32\`. Write \`f32\`."
  `);
  expect(faults("y[i] = x(i)")).toMatchInlineSnapshot(`"7:10 \`x\` is read with square brackets: \`x[…]\`."`);
  expect(faults("y[i] = exp[i]")).toMatchInlineSnapshot(
    `"7:10 \`exp\` is a function, and is called with round brackets: \`exp(…)\`."`,
  );
  expect(faults("y[i] = N[i]")).toMatchInlineSnapshot(`"7:10 \`N\` is a size here, so it takes no subscripts."`);
  expect(faults("y[i] = new(x)[i]")).toMatchInlineSnapshot(`"7:14 \`new\` takes an inout, and \`x\` is not one."`);
  expect(faults("y[i] = new(x[i])")).toMatchInlineSnapshot(
    `"7:10 \`new\` takes the bare name of an inout, with the subscripts after it: \`new(x)[i]\`."`,
  );
  expect(faults("y[i] = exp(x)[i]")).toMatchInlineSnapshot(
    `"7:10 \`exp(…)\` takes no subscripts. Functions work on elements: \`exp(x[i])\`."`,
  );
  expect(faults("y[i] = x[i, i] + x")).toMatchInlineSnapshot(`
    "7:10 \`x\` has 1 axis, but has 2 subscripts here.
    7:20 \`x\` has 1 axis, and needs a subscript for each."
  `);
});

test("faults in statements", () => {
  expect(faults("y[i] = 1\ny[i] = 2")).toMatchInlineSnapshot(
    `"8:3 \`y\` is defined twice: it is defined on line 7 too."`,
  );
  expect(faults("yy[i] = 1")).toMatchInlineSnapshot(
    `"5:3 The output \`y\` is never defined. Give it a definition or a write in \`compute\`."`,
  );
  expect(faults("y[i, j] = 1")).toMatchInlineSnapshot(`"7:3 \`y\` has 1 axis, but has 2 subscripts here."`);
  expect(faults("y[0] = 1")).toMatchInlineSnapshot(
    `"7:5 A definition has distinct bare indices on its left. Use a conditional on the right, or make it a write: \`y[2 * i] = (x[i] for i in range(N))\`."`,
  );
  expect(faults("y[i] += x[i]")).toMatchInlineSnapshot(
    `"7:11 \`+=\` needs a generator on its right: \`y[ids[s]] += (x[s] for s in range(S))\`."`,
  );
  expect(faults("y[i] = 1\nx[i] = 2")).toMatchInlineSnapshot(
    `"8:3 \`x\` is an input, which cannot change. Declare it under \`inouts\` to update it."`,
  );
  expect(faults("y[i] = 1\nz[i] = (1 for i in range(N))")).toMatchInlineSnapshot(
    `"8:3 A generator on the right makes this a write, and \`z\` is not declared. Declare it under \`outputs\` or \`locals\`."`,
  );
  expect(faults("y[i] = 1\nx[0] + 1")).toMatchInlineSnapshot(
    `"8:3 This statement defines nothing. Write \`name[i] = …\`."`,
  );
  expect(faults("y, z = 1, 2")).toMatchInlineSnapshot(`"7:11 Expected an operator or the end, but found \`,\`."`);
  expect(faults("y[i] = 1\n-z = 1")).toMatchInlineSnapshot(
    `"8:3 The left side must be a name, with or without subscripts."`,
  );
  expect(faults("y[i] = (1, 2)")).toMatchInlineSnapshot(
    `"7:10 There are no tuples. Give each value a definition of its own."`,
  );
  expect(faults("y[i] = 1 + (1 for j in range(N))")).toMatchInlineSnapshot(
    `"7:14 A generator stands only in a reduction, or as the whole right side of a write."`,
  );
  expect(faults("y[i] = (y[0] for i in range(N))")).toMatchInlineSnapshot(
    `"7:3 This write depends on the final value of its own target \`y\`. Use a recurrence."`,
  );
  expect(faults("y[i] = 1\ntrue = 1")).toMatchInlineSnapshot(`"8:3 \`true\` is a reserved word. Choose another name."`);
});

test("faults in types", () => {
  expect(faults("y[i] = x[i / 2] + x[x[i]]")).toMatchInlineSnapshot(`
    "7:12 A subscript must be an integer, but this is a float. Divide with \`//\`.
    7:23 A subscript must be an integer, but this is a float. Convert it with \`i64(…)\`."
  `);
  expect(faults("y[i] = ~(i > 0) + ~x[i]")).toMatchInlineSnapshot(`
    "7:10 \`~\` flips the bits of an integer. For a bool, write \`not\`.
    7:21 \`~\` takes an integer, but this is a float."
  `);
  expect(faults("y[i] = x[i] ^ 2")).toMatchInlineSnapshot(
    `"7:10 \`^\` takes integers, but this is a float. A power is written \`**\`."`,
  );
  expect(faults("y[i] = 99999999999999999999")).toMatchInlineSnapshot(
    `"7:10 This integer does not fit in 64 bits. Write it as a float, such as \`1e20\`."`,
  );
  expect(faults("y[i] = sum(x) + max(x[i])")).toMatchInlineSnapshot(`
    "7:10 \`sum\` needs a \`for\` inside its brackets, as in \`sum(x[i] for i in range(N))\`.
    7:19 \`max\` needs a \`for\` inside its brackets, as in \`max(x[i] for i in range(N))\`, or two or more values."
  `);
  expect(faults("y[i] = sum(x, axis=0)")).toMatchInlineSnapshot(
    `"7:17 \`sum\` takes no arguments by name. The generator says what is reduced: \`sum(x[m, n] for n in range(N))\`."`,
  );
  expect(faults("y[i] = exp(1, 2) + range(N)")).toMatchInlineSnapshot(`
    "7:10 \`exp\` takes 1 argument, not 2.
    7:22 \`range\` stands only in a clause such as \`for i in range(N)\`."
  `);
  expect(faults("y[i] = sum(j for j in N)")).toMatchInlineSnapshot(
    `"7:25 An index runs over \`range(end)\`, \`range(start, end)\` or \`range(start, end, step)\`."`,
  );
  expect(faults("y[i] = sum(j for j in range(N, 0, -1))")).toMatchInlineSnapshot(
    `"7:37 The step of a range must be a positive whole number, written as a literal."`,
  );
  expect(faults("y[i] = argmax(j for j in range(N) for k in range(N))")).toMatchInlineSnapshot(
    `"7:41 \`argmax\` gives one index, so it takes one \`for\`."`,
  );
  expect(faults("y[i] = argsort(x[j] for j in range(N))")).toMatchInlineSnapshot(
    `"7:10 \`argsort\` takes a generator and one rank: \`argsort(x[i] for i in range(N))[r]\`."`,
  );
  expect(faults("y[i] = argsort((x[j] for j in range(N)), reverse=true)[i]")).toMatchInlineSnapshot(
    `"7:44 The one option of \`argsort\` is \`descending=true\` or \`descending=false\`."`,
  );
  expect(faults("y[i] = bitcast(f16, x[i]) + bitcast(f32, i + 1)")).toMatchInlineSnapshot(`
    "7:18 \`bitcast\` keeps the width, but \`f32\` has 32 bits and \`f16\` has 16.
    7:44 \`bitcast\` needs the stored type of this value. Convert it first, as in \`u32(…)\`."
  `);
  expect(faults("y[i] = bitcast(1, x[i]) + bitcast(bool, u8(i))")).toMatchInlineSnapshot(`
    "7:18 \`bitcast\` takes a type first: \`bitcast(f16, u16(x))\`.
    7:37 \`bitcast\` does not take \`bool\`. Use \`u8\`."
  `);
  expect(faults("y[i] = uniform(0.5, i)")).toMatchInlineSnapshot(
    `"7:18 An argument of \`uniform\` must be an integer, but this is a float. Convert it with \`i64(…)\`."`,
  );
});

test("faults in ranges and cycles", () => {
  expect(faults("y[i] = x[-1] + x[N]")).toMatchInlineSnapshot(`
    "7:12 This subscript of \`x\` is out of range for every size: it goes below 0, and no index wraps. Change it, or guard the read.
    7:20 This subscript of \`x\` is out of range for every size: it goes past the end of axis 0, of size \`N\`. Change it, or guard the read."
  `);
  expect(faults("y[i] = x[i + 1] - x[i - 1]")).toMatchInlineSnapshot(`
    "7:12 This subscript of \`x\` is out of range for every size: it goes past the end of axis 0, of size \`N\`. Change it, or guard the read.
    7:23 This subscript of \`x\` is out of range for every size: it goes below 0, and no index wraps. Change it, or guard the read."
  `);
  expect(faults("y[i + 1] = (x[i] for i in range(N))")).toMatchInlineSnapshot(
    `"7:5 This subscript of \`y\` is out of range for every size: it goes past the end of axis 0, of size \`N\`. Change it, or guard the read."`,
  );
  expect(faults("y[i] = y[i] + 1")).toMatchInlineSnapshot(
    `"7:10 \`y\` refers to itself, and the cycle does not step. Every way round it must move one index strictly down or strictly up, as ranges and guards show: \`h[t - 1] if t > 0 else 0\`."`,
  );
  expect(faults("y[i] = sum(y[j] for j in range(i + 1))")).toMatchInlineSnapshot(
    `"7:14 \`y\` refers to itself, and the cycle does not step. Every way round it must move one index strictly down or strictly up, as ranges and guards show: \`h[t - 1] if t > 0 else 0\`."`,
  );
  expect(faults("y[i] = (y[i - 1] if i > 0 else 0) + (y[i + 1] if i + 1 < N else 0)")).toMatchInlineSnapshot(
    `"7:11 \`y\` refers to itself, and the cycle does not step. Every way round it must move one index strictly down or strictly up, as ranges and guards show: \`h[t - 1] if t > 0 else 0\`."`,
  );
  expect(faults("a = b\nb = a\ny[i] = a")).toMatchInlineSnapshot(
    `"7:7 \`a\` and \`b\` refer to each other, and the cycle does not step. Every way round it must move one index strictly down or strictly up, as ranges and guards show: \`h[t - 1] if t > 0 else 0\`."`,
  );
  expect(faults("h[t] = h[t - 1] + 1\ny[i] = h[i]")).toMatchInlineSnapshot(
    `"7:10 \`h\` refers to itself with no first step. Guard the read, as in \`h[t - 1] if t > 0 else 0\`."`,
  );
});

test("faults in calls", () => {
  expect(faults("y, z = sofmax(x)")).toMatchInlineSnapshot(
    `"7:10 Unknown operator \`sofmax\`. Did you mean \`softmax\`?"`,
  );
  expect(faults("y[i] = 1 + softmax(x)")).toMatchInlineSnapshot(
    `"7:14 \`softmax\` is an operator. Its call is a statement of its own, on whole tensors: \`y = softmax(x)\`."`,
  );
  expect(faults("y, z = softmax(x)")).toMatchInlineSnapshot(`"7:3 \`softmax\` gives 1 result, not 2."`);
  expect(faults("y = softmax(x, x)")).toMatchInlineSnapshot(
    `"7:18 \`softmax\` takes 1 tensor. Params go by name, as in \`eps=1e-5\`."`,
  );
  expect(faults("y = softmax(x, x=x)")).toMatchInlineSnapshot(`"7:18 \`x\` is given twice."`);
  expect(faults("y = layer_norm(x, esp=1)")).toMatchInlineSnapshot(
    `"7:21 \`layer_norm\` has no argument \`esp\`. Did you mean \`eps\`?"`,
  );
  expect(faults("y = matmul(x)")).toMatchInlineSnapshot(`"7:7 \`matmul\` needs \`b: T[K, N]\`."`);
  expect(faults("y = matmul(x, x)")).toMatchInlineSnapshot(
    `"7:17 \`matmul\` takes \`b\` as \`T[K, N]\`, but this has 1 axis."`,
  );
  expect(faults("z[i] = 1\ny = softmax(z)")).toMatchInlineSnapshot(
    `"8:15 \`z\` has no type and shape to pass on. Declare it under \`locals\`."`,
  );
  expect(faults("y = softmax(x + 1)")).toMatchInlineSnapshot(
    `"7:15 An operator takes whole tensors, by their bare names. Declare this one under \`locals\`."`,
  );
  expect(faults("y = softmax(y)")).toMatchInlineSnapshot(`"7:3 This call depends on its own result."`);
  expect(faults("y = layer_norm(x, eps=x[0])")).toMatchInlineSnapshot(
    `"7:25 A param may use only sizes, params and scalars defined from those, but \`x\` is a tensor."`,
  );
  expect(faults("y[i] = 1\ncholesky(x)")).toMatchInlineSnapshot(
    `"8:12 \`cholesky\` updates \`a\` in place, and \`x\` is an input. Declare it under \`inouts\`."`,
  );
  const square = (compute: string) => faultsOf(specText(compute, "locals:\n  t: f32[]\noutputs:\n  y: f32[1, 2, 2]"));
  expect(square("t = y[0, 0, 0]\ncholesky(y)")).toEqual([]);
  expect(square("t = y[0, 0, 0]\ny[0, 0, 0] += (t for i in range(2))\ncholesky(y)")).toMatchInlineSnapshot(`
    [
      "8:3 This write depends on the final value of its own target \`y\`, through \`t\`. Use a recurrence.",
    ]
  `);
  expect(square("t = 1\nz[i] = 1\ncholesky(z)\ncholesky(new(y))")).toMatchInlineSnapshot(`
    [
      "9:12 \`z\` has no type and shape to pass on. Declare it under \`locals\`.",
      "10:12 \`cholesky\` updates \`a\` in place. Pass the inout without \`new\`.",
    ]
  `);
  expect(faults("y = cross_entropy(x, x)")).toMatchInlineSnapshot(
    `"7:24 \`cross_entropy\` takes \`labels\` as \`i64\`, but this is \`f32\`."`,
  );
});
