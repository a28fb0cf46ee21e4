import { expect, test, vi } from "vitest";
import { race } from "../src/measure/timing.ts";
import type { Baseline, OperatorResult, Results } from "../src/results.ts";
import { caveatsOf, describeShare, summarize } from "../src/summary.ts";
import { formatRate, formatSeconds } from "../src/units.ts";

const time = (seconds: number) => ({ seconds, rounds: [seconds], samples: 1 });
const peer = (seconds: number): Baseline => ({ name: "peer", kind: "pytorch", time: time(seconds) });
const workload = (name: string, baselines: Baseline[]) => ({
  name,
  types: {},
  sizes: {},
  params: {},
  time: time(1),
  baselines,
});

test("the lead is over the best peer, capped in the mean and not in the worst case", () => {
  const lost: Baseline = { name: "lost", kind: "pytorch", failure: "wrong" };
  const unfused: Baseline = { name: "loops", kind: "unfused", time: time(9) };
  const workloads = [
    workload("far", [peer(100)]),
    workload("behind", [peer(3), lost, peer(0.25)]),
    workload("own", [unfused]),
  ];
  const operators: OperatorResult[] = [
    { name: "a", summary: "", spec: "", workloads },
    { name: "b", summary: "", spec: "", workloads: [], failure: "wrong" },
  ];
  expect(summarize(operators)).toEqual({
    failures: 1,
    lead: { mean: expect.closeTo(1), worst: 0.25, worstCase: "a behind", cases: 2 },
    overUnfused: { mean: expect.closeTo(4), worst: 9, worstCase: "a own", cases: 1 },
  });
});

test("a race takes the median round, times a slow call once, and outlives a failure", async () => {
  const rounds = [0.003, 0.001, 0.002];
  const slow = vi.fn(async () => ({ seconds: 5, samples: 1 }));
  const contenders = [
    async () => ({ seconds: rounds.shift() ?? 0, samples: 4 }),
    () => Promise.reject(new Error("lost")),
    slow,
  ];
  expect(
    await race(
      contenders.map((round) => ({ threads: "einkorn", round })),
      "cpu",
    ),
  ).toEqual([{ seconds: 0.002, rounds: [0.003, 0.001, 0.002], samples: 12 }, new Error("lost"), time(5)]);
  expect(slow).toHaveBeenCalledOnce();
});

test("figures have three digits and a unit", () => {
  expect([2.5e-7, 9.9999e-4, 0.01234, 123.4].map(formatSeconds)).toEqual(["0.250 µs", "1.00 ms", "12.3 ms", "123 s"]);
  expect(formatRate(3.01e12, "B")).toBe("3.01 TB/s");
});

test("times from a busy machine carry a caveat", () => {
  expect(caveatsOf({ otherLoad: 0.9, operators: [] } as Results).join()).toContain("90% of the processors");
  expect(caveatsOf({ otherLoad: 0.05, operators: [] } as Results)).toEqual([]);
});

test("rounds that disagree are named, and a time far under the floor is put down to the cache", () => {
  const steady = { ...workload("steady", [peer(2)]), floorSeconds: 0.5 };
  const jumpy = { ...workload("jumpy", [{ ...peer(2), time: { ...time(2), rounds: [1, 2, 9] } }]), floorSeconds: 3 };
  const operators = [{ name: "a", summary: "", spec: "", workloads: [steady, jumpy] }];
  expect(caveatsOf({ operators } as never)).toEqual(["The rounds disagree by over half on a jumpy."]);
  expect([steady, jumpy].map(describeShare)).toEqual(["50%", "in cache"]);
});
