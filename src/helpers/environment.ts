export type Environment = Record<string, string>;

/** Changes to an environment. Null removes a variable. */
export type Overrides = Record<string, string | null>;

export const overridden = (environment: Environment, overrides: Overrides): Environment =>
  Object.fromEntries(
    Object.entries({ ...environment, ...overrides }).filter((entry): entry is [string, string] => entry[1] !== null),
  );
