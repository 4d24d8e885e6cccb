import * as z from "zod";
import { field, flag, nonBlank, type Operation } from "./define.ts";

/** What `task create` takes for the sandbox. */
export const sandboxFields = {
  sandbox: flag("Run the agent, and all that it starts, in a sandbox; by default the setting defaultSandbox"),
  allowHost: field(z.array(nonBlank).optional(), "With --sandbox, a host that it may connect to", { value: "HOST" }),
};

export const sandbox = {} as const satisfies Record<string, Operation>;
