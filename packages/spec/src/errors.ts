/** A fault that the user can mend. Its message names the cause and the remedy, and is shown with no stack trace. */
export class EinkornError extends Error {
  override name = "EinkornError";
}

/** A call that was refused for its arguments, before it changed anything. */
export class ArgumentError extends EinkornError {
  override name = "ArgumentError";
}

/** A subscript or rank out of range, or an integer division by zero, found while an operator ran. */
export class RunError extends EinkornError {
  override name = "RunError";
}

const CAUSES: Readonly<Record<string, string>> = {
  EACCES: "permission is denied",
  EPERM: "permission is denied",
  EROFS: "the file system is read-only",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  ENOENT: "there is no such file or folder",
  ENOTDIR: "a part of the path is a file, not a folder",
  EEXIST: "a file of that name is in the way",
  EISDIR: "it is a folder",
  ENAMETOOLONG: "the name is too long",
};

/** Why the system refused to read or write, in words that follow a colon. */
export function systemCause(error: unknown): string {
  const { code = "", message } = error as NodeJS.ErrnoException;
  return CAUSES[code] ?? message;
}
