import { expect, test } from "vitest";
import { parseAffine, parseDtl, printAffine, printDtl } from "../src/index.ts";
import { pipe } from "./outside.ts";
import { randomViews } from "./random-views.ts";

const LOWER = ["--lower-affine", "--convert-scf-to-cf", "--convert-to-llvm", "--reconcile-unrealized-casts"];

/** Gives `@out` a body that prints, and calls the view. */
function runnable(affine: string, values: number[]): string {
  const out = `llvm.mlir.global private constant @format("%lld\\0A\\00")
    llvm.func @printf(!llvm.ptr, ...) -> i32
    func.func @out(%offset: index) {
      %wide = arith.index_cast %offset : index to i64
      %format = llvm.mlir.addressof @format : !llvm.ptr
      llvm.call @printf(%format, %wide) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i64) -> i32
      return
    }`;
  return `${affine.replace("func.func private @out(index)", out)}
    func.func @main() {
      ${values.map((value, at) => `%v${at} = arith.constant ${value} : index`).join("\n")}
      func.call @view(${values.map((_, at) => `%v${at}`)}) : (${values.map(() => "index")}) -> ()
      return
    }`;
}

test("Affine text passes mlir-opt, is raised from its output, and runs to the same offsets", () => {
  const long = Array.from({ length: 150 }, (_, at) => 150 - at);
  const table = {
    text: `int a = {${long}}; int b = {0, 0}; for (int i = 0; i < 150; i++) { out = a[i]; }`,
    params: {},
    offsets: long,
  };
  for (const { text, params, offsets } of [...randomViews(40), table]) {
    const view = parseDtl(text);
    const affine = printAffine(view, "view");
    expect(printDtl(parseAffine(pipe("mlir-opt", [], affine))), text).toBe(printDtl(view));
    const values = view.params.map(({ name, fallback }) => params[name] ?? fallback);
    const printed = pipe(
      "mlir-runner",
      ["--entry-point-result=void"],
      pipe("mlir-opt", LOWER, runnable(affine, values)),
    );
    expect(printed.split("\n").slice(0, -1).map(Number), text).toEqual(offsets);
  }
});
