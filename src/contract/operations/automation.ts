import { asks } from "./asks.ts";
import type { Operation } from "./define.ts";
import { fleet } from "./fleet.ts";
import { hooks } from "./hooks.ts";

export const automation = { ...asks, ...hooks, ...fleet } as const satisfies Record<string, Operation>;
