const MESSAGE_LIMIT = 600;

/** What went wrong, short enough for a report. */
export function messageOf(error: unknown): string {
  const message = (error instanceof Error ? error.message : String(error)).trim();
  return message.length > MESSAGE_LIMIT ? `${message.slice(0, MESSAGE_LIMIT)}…` : message;
}
