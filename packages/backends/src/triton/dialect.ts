/** The statements that Triton writes in its own way. */

import { type Access, allStatements, valuesOf } from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import { atom, call } from "../python/expression.ts";
import type { Dialect, Lanes } from "../tile-machine/dialect.ts";
import { rereadBuffers } from "../tile-machine/facts.ts";
import type { Language } from "../tile-machine/module.ts";
import { staysInRegisters, withTotalsInThreads } from "./between-dots.ts";
import { ATOMICS, EVICTION_POLICIES, SPELLING } from "./spelling.ts";

const eviction = ({ reuse }: Access): string[] => (reuse ? [`eviction_policy="${EVICTION_POLICIES[reuse]}"`] : []);

const MOST_UNROLLED = 5;
const SHARED_LOADS = { counted: "ek.take_number", awaited: "ek.awaited" } as const;

const placesOf = ({ places, spacing }: Lanes): string => (spacing === "scattered" ? `ek.scattered(${places})` : places);

const dialect: Dialect = {
  spelling: SPELLING,
  opening: ["ek.follow_previous_kernel(CHAINED)"],
  prepare: withTotalsInThreads,
  programNumber: atom("tl.program_id(0)"),
  barrier: ["tl.debug_barrier()"],
  assertion: (holds, message) => ["tl.device_assert", holds, message],
  hasPointers: true,
  arrangesThreads: true,

  load(access, lanes) {
    const [places, { mask, spacing }] = [placesOf(lanes), lanes];
    if (access.shared) return [SHARED_LOADS[access.shared], places, ...mask];
    const other = DTYPES[access.buffer.dtype].kind === "float" ? "other=0.0" : "other=0";
    if (spacing === "spaced") return ["ek.load_in_order", places, ...mask, ...(mask.length > 0 ? [other] : [])];
    return ["tl.load", places, ...mask, ...(mask.length > 0 ? [other] : []), ...eviction(access)];
  },

  store({ access, op }, lanes, element) {
    const args = [placesOf(lanes), element.text, ...lanes.mask];
    if (access.shared) return ["ek.publish", ...args];
    if (op === "set" && lanes.spacing === "spaced") return ["ek.store_in_order", ...args];
    return op === "set" ? ["tl.store", ...args, ...eviction(access)] : [ATOMICS[op], ...args];
  },

  dot(statement, given, right, before, values) {
    const { target, operands } = statement;
    const left = staysInRegisters(statement, values.scope) ? call("ek.in_registers", given, right) : given;
    if (operands === "bf16" || operands === "f16" || operands === "f32") {
      const precision = operands === "f32" ? ['input_precision="ieee"'] : [];
      return call("tl.dot", left, right, ...(before ? [before] : []), ...precision);
    }
    const start = before ?? call("tl.zeros", values.shape(target.axes), SPELLING.numberTypes[target.type]);
    return call("ek.dot", left, right, start);
  },

  scan(op, terms, axis, reverse) {
    const { pair } = SPELLING.combiners[op];
    return pair ? call("tl.associative_scan", terms, axis, pair, reverse) : call("tl.cumsum", terms, axis, reverse);
  },

  range(statement, bounds, scope) {
    const { overlap, body } = statement;
    const inside = allStatements(body);
    const isInnermost = !inside.some(({ kind }) => kind === "loop");
    const options: string[] = [];
    const [start, stop, step] = valuesOf(statement).map((each) =>
      each.kind === "literal" ? Number(each.value) : Number.NaN,
    );
    const turns = Math.ceil((stop - start) / step);
    if (rereadBuffers(inside).size > 0) options.push("num_stages=1");
    else if (turns > 1 && turns <= MOST_UNROLLED && !scope.facts.hasDots) options.push(`loop_unroll_factor=${turns}`);
    else if (overlap) options.push("flatten=True");
    else if (isInnermost && !scope.facts.hasDots) {
      // Triton gives the kernel's number of stages only to loops that hold a dot.
      options.push("num_stages=STAGES");
      scope.usesStages = true;
    }
    return call("tl.range", ...bounds, ...options);
  },
};

export const TRITON: Language = {
  title: "Triton",
  imports: ["import triton", "import triton.language as tl"],
  decorator: "triton.jit",
  dialect,
};
