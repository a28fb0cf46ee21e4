import type { Reporter, TestModule } from "vitest/node";

/** Says why tests were skipped, unless a filter left them out. CI installs every toolchain, so there a skip fails. */
export const skipReporter: Reporter = {
  onTestRunEnd(modules: readonly TestModule[]): void {
    const counts = new Map<string, number>();
    for (const test of modules.flatMap((module) => [...module.children.allTests("skipped")])) {
      const result = test.result();
      const note = result.state === "skipped" && result.note ? `: ${result.note}` : "";
      if (!note && test.project.globalConfig.testNamePattern) continue;
      const reason = `${test.module.relativeModuleId}${note}`;
      counts.set(reason, (counts.get(reason) ?? 0) + 1);
    }
    if (counts.size === 0) return;
    for (const [reason, count] of counts) console.error(`${count} skipped in ${reason}`);
    console.error(
      "`npx einkorn doctor` says which toolchains are missing, and `npx einkorn setup triton` adds Python's.",
    );
    if (process.env.CI) {
      console.error("CI allows no skipped test.");
      process.exitCode = 1;
    }
  },
};
