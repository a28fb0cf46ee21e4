/** Installs the dependencies of a fresh clone, and bundles the CLI. It imports only Node's own modules. */

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));
// This also runs inside a user's `npm install PATH` or `npm pack`, whose settings must not reach it.
const INSTALL = ["ci", "--include=dev", `--prefix=${root}`, "--global=false", "--dry-run=false", "--json=false"];
const words = existsSync(join(root, "node_modules/.bin/tsx")) ? ["run", "--silent", "build"] : INSTALL;
process.exitCode = spawnSync("npm", words, { cwd: root, stdio: ["ignore", 2, 2] }).status ?? 1;
