import { CockpitError } from "../../contract/errors.ts";

/** A failure that the daemon sent. Its message is the command line's, so the app words it again. */
export class Refusal extends CockpitError {}

/** The field of the operation's input that a failure is about, with dots for a nested one. */
export const fieldOf = (error: unknown): string | undefined =>
  error instanceof CockpitError ? error.particulars.field : undefined;
