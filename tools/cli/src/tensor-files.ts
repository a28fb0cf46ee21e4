/** The files that `run` reads and writes: safetensors, `NAME.npy`, `NAME=FILE.npy`, or a folder of `.npy` files. */

import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { readNpy, readSafetensors, requireNpyType, writeNpy, writeSafetensors } from "@einkorn/runtime";
import type { DeclaredTensor, Tensor } from "@einkorn/spec";
import { UsageError } from "./outcome.ts";

type Tensors = Record<string, Tensor>;

/** A safetensors file holds every tensor, and has no `name`. */
export interface TensorFile {
  readonly path: string;
  readonly name?: string;
}

const NPY = /\.npy$/i;
const stemOf = (path: string): string => basename(path).replace(NPY, "");

function isFolder(path: string): boolean {
  try {
    return path.endsWith("/") || statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** `names` are the tensors that a `.npy` file may hold. One whose name says nothing holds `lone`, if that is given. */
function fileOf(option: string, word: string, names: readonly string[], lone?: string): TensorFile {
  if (/\.(npz|pth?)$/i.test(word)) {
    throw new UsageError(`${option} takes .safetensors and .npy files, not ${word}. Save each array with numpy.save.`);
  }
  if (!NPY.test(word)) return { path: word };
  const [, given, path = word] = /^(\w+)=(.+)$/s.exec(word) ?? [];
  const name = given ?? (names.includes(stemOf(path)) ? stemOf(path) : lone);
  if (name !== undefined && names.includes(name)) return { path, name };
  throw new UsageError(
    `${option} ${word} names none of ${names.join(", ")}. Say which it holds: ${option} NAME=${path}.`,
  );
}

export function inputFiles(words: readonly string[], declared: readonly DeclaredTensor[]): TensorFile[] {
  const names = declared.map(({ name }) => name);
  const required = declared.filter(({ optional }) => !optional);
  const lone = words.length === 1 && required.length === 1 ? required[0].name : undefined;
  return words.flatMap((word) => {
    if (!isFolder(word)) return fileOf("--inputs", word, names, lone);
    const held = statSync(word, { throwIfNoEntry: false }) ? readdirSync(word).filter((file) => NPY.test(file)) : [];
    const files = held.map((file) => ({ path: join(word, file), name: stemOf(file) }));
    const wanted = files.filter(({ name }) => names.includes(name));
    if (wanted.length > 0) return wanted;
    throw new UsageError(`${word} holds none of ${names.map((name) => `${name}.npy`).join(", ")}.`);
  });
}

export function outputFiles(words: readonly string[], names: readonly string[]): TensorFile[] {
  const files = words.flatMap((word) =>
    isFolder(word)
      ? names.map((name) => ({ path: join(word, `${name}.npy`), name }))
      : fileOf("--outputs", word, names, names.length === 1 ? names[0] : undefined),
  );
  const twice = files.find(({ path }, at) => files.findIndex((other) => other.path === path) < at);
  if (twice) throw new UsageError(`--outputs gives ${twice.path} twice. Give each result its own file.`);
  return files;
}

export async function readTensors(files: readonly TensorFile[]): Promise<Tensors> {
  const tensors = new Map<string, Tensor>();
  for (const { path, name } of files) {
    for (const [key, tensor] of Object.entries(name ? { [name]: await readNpy(path) } : await readSafetensors(path))) {
      if (tensors.has(key)) throw new UsageError(`--inputs gives ${key} twice, the second time in ${path}. Keep one.`);
      tensors.set(key, tensor);
    }
  }
  return Object.fromEntries(tensors);
}

export async function writeTensors(files: readonly TensorFile[], tensors: Tensors): Promise<void> {
  for (const { path, name } of files) if (name) requireNpyType(path, tensors[name].dtype);
  for (const { path, name } of files) await (name ? writeNpy(path, tensors[name]) : writeSafetensors(path, tensors));
}
