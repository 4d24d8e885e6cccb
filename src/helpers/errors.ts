export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const systemCodeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | null)?.code;

/** Ends a switch over a union, so that the compiler reports a kind that has no case. */
export function unhandled(value: never): never {
  throw new Error(`Unhandled case: ${JSON.stringify(value)}`);
}

export interface Log {
  /** Something that is no fault, but explains later behaviour. */
  info(message: string): void;
  error(message: string, cause: unknown): void;
}
