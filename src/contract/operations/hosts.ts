import * as z from "zod";
import { field, identifier, nonBlank, nothing, type Operation, word } from "./define.ts";

const host = z.object({ name: z.string(), destination: z.string(), cockpitPath: z.string() });

export type Host = z.output<typeof host>;

const oneAlias = z.strictObject({ name: field(identifier, "The alias", { positional: true, value: "NAME" }) });

export const hosts = {
  "hosts.add": {
    summary: "Give another machine an alias, for --host and task list --all-hosts",
    example: "hosts add build me@build.example.com --cockpit-path /opt/cockpit/bin/cockpit",
    input: oneAlias.extend({
      destination: field(nonBlank.optional(), "[user@]host, as ssh takes it; by default the alias itself", {
        positional: true,
        value: "DESTINATION",
      }),
      cockpitPath: word("The path of cockpit on that machine, if ssh does not find it on the PATH", "PATH"),
    }),
    output: host,
    local: true,
  },
  "hosts.list": {
    summary: "List the aliases of other machines",
    example: "hosts list",
    input: nothing,
    output: z.array(host),
    local: true,
  },
  "hosts.remove": {
    summary: "Forget an alias; that machine's tasks go on",
    example: "hosts remove build",
    input: oneAlias,
    output: host,
    local: true,
  },
  bridge: {
    summary: "Join standard input and output to the daemon; --host runs this on the other machine",
    example: "bridge",
    input: nothing,
    output: z.never(),
    local: true,
  },
} as const satisfies Record<string, Operation>;
