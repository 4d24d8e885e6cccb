export interface Log {
  /** Something that is no fault, but explains later behaviour. */
  info(message: string): void;
  error(message: string, cause: unknown): void;
}
