/** Installs the dependencies of a fresh clone, and bundles the CLI. It imports only Node's own modules. */

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

const installed = existsSync(new URL("../../node_modules/.bin/tsx", import.meta.url));
const words = installed ? ["run", "--silent", "build"] : ["ci", "--include=dev"];
process.exitCode = spawnSync("npm", words, { stdio: "inherit" }).status ?? 1;
