import type { Operation } from "./define.ts";

export const automation = {} as const satisfies Record<string, Operation>;
