/** The folder that the server was given. Every path from a client passes through here. */

import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { attempt, replaceFile } from "@einkorn/runtime";
import { EinkornError } from "@einkorn/spec";

const LARGEST_READ_BYTES = 2 ** 26;

/** Where a path leads once links are followed, whether or not its last parts exist. Nowhere, for a broken link. */
function realPath(path: string): string | undefined {
  if (existsSync(path)) return realpathSync(path);
  const parent = realPath(dirname(path));
  if (parent === undefined || !statSync(parent, { throwIfNoEntry: false })?.isDirectory())
    return parent && join(parent, basename(path));
  const real = join(parent, basename(path));
  return lstatSync(real, { throwIfNoEntry: false }) ? undefined : real;
}

export class Workspace {
  readonly root: string;
  private readonly written = new Set<string>();

  constructor(folder: string) {
    if (!existsSync(folder) || !statSync(folder).isDirectory()) {
      throw new EinkornError(`${folder} is not a folder. Name the one that the server may write in.`);
    }
    this.root = realpathSync(folder);
  }

  /** The path from the root, or an error if it leads outside. */
  inside(path: string): string {
    const real = realPath(resolve(this.root, path));
    const within = real === undefined ? ".." : relative(this.root, real);
    if (within.split(sep)[0] !== "..") return within || ".";
    throw new EinkornError(`${path} leads outside ${this.root}, the folder that this server was given.`);
  }

  /** Hidden folders hold other programs' settings, which a client has no business with. */
  private visible(path: string): string {
    const within = this.inside(path);
    if (within === "." || !within.split(sep).some((part) => part.startsWith("."))) return within;
    throw new EinkornError(`${path} is hidden. Use a path in which no name starts with a dot.`);
  }

  /** A build follows the links in its folder, so none may lead outside. */
  outputFolder(path: string): string {
    const within = this.visible(path);
    const folder = join(this.root, within);
    const entries =
      existsSync(folder) && statSync(folder).isDirectory()
        ? readdirSync(folder, { recursive: true, withFileTypes: true })
        : [];
    const link = entries.find((entry) => entry.isSymbolicLink());
    if (!link) return within;
    throw new EinkornError(`${path} holds the link ${join(link.parentPath, link.name)}. Name a folder with no links.`);
  }

  /** Replaces a spec, but no other YAML file. */
  async writeSpec(path: string, text: string): Promise<string> {
    const within = this.visible(path);
    if (!/\.ya?ml$/i.test(within)) throw new EinkornError(`${path} must end in .yaml or .yml.`);
    const file = join(this.root, within);
    await attempt(`write ${path}`, "Choose another path.", async () => {
      if (existsSync(file) && !this.written.has(file) && !/^compute *:/m.test(readFileSync(file, "utf8"))) {
        throw new EinkornError(`${path} exists, and is not a spec. Choose another path.`);
      }
      await replaceFile(file, text);
    });
    this.written.add(file);
    return within;
  }

  read(path: string): Promise<string> {
    return attempt(`read ${path}`, "Name a file that a tool has written.", async () => {
      const file = join(this.root, this.visible(path));
      const stats = statSync(file);
      const bytes = stats.isFile() && stats.size <= LARGEST_READ_BYTES ? readFileSync(file) : undefined;
      if (!bytes || bytes.includes(0)) throw new EinkornError(`${path} is not a text file of up to 64 MiB.`);
      return bytes.toString("utf8");
    });
  }
}
