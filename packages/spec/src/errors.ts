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
