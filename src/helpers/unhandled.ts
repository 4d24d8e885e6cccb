/** Ends a switch over a union, so that the compiler reports a kind that has no case. */
export function unhandled(value: never): never {
  throw new Error(`Unhandled case: ${JSON.stringify(value)}`);
}
