// Reading Fleet files needs the large libraries yaml and ajv. Load this with `await import()`, so that a daemon that
// runs no Fleet does not hold them.
export { argumentsFor, withOverrides } from "./choices.ts";
export { findFleet, listFleets } from "./find.ts";
export { readFleet } from "./read.ts";
