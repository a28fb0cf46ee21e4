#!/usr/bin/env bash
# Installs the package into an empty folder, and uses it there. Give it what `npm install` takes, such as a git URL.
# With no argument it packs this checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
source=${1:-$project/$(npm pack --silent --pack-destination "$project" "$root")}

cd "$project"
npm init --yes >/dev/null
npm install --no-audit --no-fund "$source"
npx einkorn new my_op
npx einkorn verify my_op.yaml
npx einkorn bench my_op.yaml
npx einkorn build my_op.yaml --python ops --out built

cat >main.mts <<'PROGRAM'
import { compile, tensorFrom, tensorValues } from "einkorn";
import { my_op } from "./built/node-ops/index.js";

const x = tensorFrom("f32", [2], [1, 3]);
for (const { y } of [await my_op({ x }), await compile("my_op.yaml").call({ tensors: { x } })]) {
  if (tensorValues(y).join() !== "-1,1") throw new Error(`y is ${tensorValues(y)}`);
}
PROGRAM
"${TSC:-$root/node_modules/.bin/tsc}" --strict --module nodenext --skipDefaultLibCheck main.mts
node main.mjs
echo "The installed package works."
