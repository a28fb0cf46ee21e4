/** One of several processes that race for an entry. With "hang", it stops halfway and waits to be killed. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { cached } from "../src/cache.ts";

const entry = await cached("kernel", async (folder) => {
  writeFileSync(join(folder, "kernel.so"), "first half, ");
  if (process.argv[2] === "hang") console.log("halfway");
  await setTimeout(process.argv[2] === "hang" ? 60_000 : 300);
  writeFileSync(join(folder, "kernel.so"), "second half", { flag: "a" });
});
console.log(readFileSync(join(entry, "kernel.so"), "utf8"));
