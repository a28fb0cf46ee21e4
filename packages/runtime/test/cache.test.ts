import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { cached, cacheFolder, clearCache } from "../src/cache.ts";
import { scratchFolder } from "./scratch.ts";

beforeEach(() => void vi.stubEnv("EINKORN_CACHE", scratchFolder()));
afterEach(() => void vi.unstubAllEnvs());

const fillWith = (bytes: number) =>
  vi.fn(async (folder: string) => writeFileSync(join(folder, "kernel.so"), Buffer.alloc(bytes, 1)));

test("an entry is built once for each content", async () => {
  const fill = fillWith(10);
  const first = await cached(["a", 1], fill);
  expect(await cached(["a", 1], fill)).toBe(first);
  expect(await cached(["a", 2], fill)).not.toBe(first);
  expect(fill).toHaveBeenCalledTimes(2);
});

test("a failed build leaves nothing behind", async () => {
  await expect(cached("a", () => Promise.reject(new Error("no compiler")))).rejects.toThrow("no compiler");
  expect(readdirSync(cacheFolder())).toEqual([]);
});

test("8 processes race, one is killed, and truncated entries are rebuilt", async () => {
  const builder = join(scratchFolder(), "builder.mjs");
  buildSync({
    entryPoints: [fileURLToPath(new URL("cache-builder.ts", import.meta.url))],
    outfile: builder,
    bundle: true,
    platform: "node",
    format: "esm",
    external: ["koffi"],
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
  });
  const race = () => Promise.all(Array.from({ length: 7 }, () => promisify(execFile)(process.execPath, [builder])));
  const agreed = Array(7).fill("first half, second half\n");

  const victim = spawn(process.execPath, [builder, "hang"]);
  await once(victim.stdout, "data");
  const rest = race();
  victim.kill("SIGKILL");
  expect((await rest).map(({ stdout }) => stdout)).toEqual(agreed);

  for (const entry of readdirSync(cacheFolder())) truncateSync(join(cacheFolder(), entry, "kernel.so"), 5);
  expect((await race()).map(({ stdout }) => stdout)).toEqual(agreed);
});

test("past its limit it drops the entries that were used longest ago", async () => {
  vi.stubEnv("EINKORN_CACHE_MIB", "1");
  const hoursAgo = (hours: number) => new Date(Date.now() - hours * 3_600_000);
  const [reused, idle] = [await cached("reused", fillWith(400_000)), await cached("idle", fillWith(400_000))];
  utimesSync(reused, hoursAgo(2), hoursAgo(2));
  utimesSync(idle, hoursAgo(1), hoursAgo(1));
  await cached("reused", fillWith(0));
  const fresh = await cached("fresh", fillWith(400_000));
  expect([reused, idle, fresh].map(existsSync)).toEqual([true, false, true]);
});

test("clearing removes entries and nothing else", async () => {
  await cached("a", fillWith(1));
  writeFileSync(join(cacheFolder(), "notes.txt"), "");
  await clearCache();
  expect(readdirSync(cacheFolder())).toEqual(["notes.txt"]);
});

test("an unusable cache names the variable that moves it", async () => {
  const file = join(scratchFolder(), "file");
  writeFileSync(file, "");
  vi.stubEnv("EINKORN_CACHE", file);
  await expect(cached("a", fillWith(1))).rejects.toThrow(/Cannot use the cache .* Set EINKORN_CACHE/);
});
