import type { Operation } from "./define.ts";

export const remote = {} as const satisfies Record<string, Operation>;
