import * as z from "zod";
import { hostRule } from "../sandbox.ts";
import * as views from "../views.ts";
import { field, flag, type Operation, oneTask } from "./define.ts";

/** What `task create` takes for the sandbox. */
export const sandboxFields = {
  sandbox: flag("Run the agent, and all that it starts, in a sandbox; by default the setting defaultSandbox"),
  noSandbox: flag("Use no sandbox, whatever defaultSandbox, the parent or the fork's source has"),
  allowHost: field(z.array(hostRule).optional(), "With --sandbox, a host that it may connect to", { value: "HOST" }),
};

export const sandbox = {
  "task.allow-host": {
    summary: "Let a sandboxed task connect to a host, from now on",
    example: "task allow-host 3f2a9c1e registry.npmjs.org",
    input: oneTask.extend({
      // A field named `host` would be taken for --host, which runs a command on another machine.
      allowHost: field(hostRule, "A name, *.NAME or an address, with or without :PORT", {
        positional: true,
        value: "HOST",
      }),
    }),
    output: views.taskAnswer,
    changes: true,
  },
} as const satisfies Record<string, Operation>;
