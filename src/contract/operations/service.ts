import * as z from "zod";
import { field, flag, identifier, nonBlank, nothing, type Operation, path, word } from "./define.ts";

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

const daemonStatus = z.object({
  running: z.boolean(),
  home: z.string(),
  pid: z.int().optional(),
  version: z.string().optional(),
  startedAt: z.string().optional(),
});

const installed = z.object({ path: z.string(), warning: z.string().optional() });

export const service = {
  "daemon.start": {
    summary: "Start the daemon, as any other command would",
    example: "daemon start",
    input: z.strictObject({ foreground: flag("Stay in the foreground, as a service manager expects") }),
    output: daemonStatus,
    local: true,
  },
  "daemon.status": {
    summary: "Say whether the daemon runs, without starting it",
    example: "daemon status",
    input: nothing,
    output: daemonStatus,
  },
  "daemon.restart": {
    summary: "Replace the daemon; agents and waiting commands go on",
    example: "daemon restart",
    input: nothing,
    output: daemonStatus,
  },
  "daemon.stop": {
    summary: "Stop the daemon and end waiting commands; agents go on",
    example: "daemon stop --agents",
    input: z.strictObject({ agents: flag("End agents, gates and hooks too; tasks and Fleet runs then need resuming") }),
    output: daemonStatus,
  },
  "daemon.install": {
    summary: "Make the daemon a systemd or launchd user service",
    example: "daemon install",
    input: nothing,
    output: installed,
    local: true,
  },
  "daemon.uninstall": {
    summary: "Remove the daemon's user service",
    example: "daemon uninstall",
    input: nothing,
    output: installed,
    local: true,
  },
  doctor: {
    summary: "Check the daemon, its storage, git and each agent",
    example: "doctor",
    input: nothing,
    output: z.object({
      healthy: z.boolean(),
      checks: z.array(z.object({ name: z.string(), ok: z.boolean(), detail: z.string() })),
    }),
    usesEnvironment: true,
  },
  backup: {
    summary: "Copy the stored state to a new folder, without credentials, while tasks run",
    example: "backup ~/cockpit-backup",
    input: z.strictObject({
      destination: field(path, "The folder to make; it must not exist", {
        positional: true,
        value: "FOLDER",
        path: true,
      }),
    }),
    output: z.object({
      path: z.string(),
      tasks: z.int(),
      rescueRefs: z
        .array(z.string())
        .describe("The refs, in their repositories, that hold worktrees' uncommitted work"),
      warning: z.string().optional(),
    }),
    changes: true,
    usesEnvironment: true,
  },
  mcp: {
    summary: "Serve the commands as MCP tools, on standard input and output",
    example: "mcp --tools tasks",
    input: z.strictObject({
      tools: field(z.enum(["all", "tasks"]).optional(), "`tasks` is a small set for delegating, with brief answers"),
    }),
    output: z.never(),
    local: true,
  },
  "mcp.question": {
    summary: "Serve the question tool that Cockpit Agent is given",
    example: "mcp question",
    input: nothing,
    output: z.never(),
    local: true,
  },
  "skill.install": {
    summary: "Give the working guide to agents outside Cockpit, as a skill",
    example: "skill install --agent-type claude",
    input: z.strictObject({
      agentType: field(z.enum(["claude", "codex"]).optional(), "Only for this agent; by default both"),
      directory: field(path.optional(), "Another agent's skills folder", { value: "PATH", path: true }),
    }),
    output: z.object({ paths: z.array(z.string()) }),
    local: true,
  },
  completion: {
    summary: "Print a shell completion script",
    example: "completion bash",
    input: z.strictObject({
      shell: field(z.enum(["bash", "zsh", "fish"]), "The shell", { positional: true, value: "SHELL" }),
    }),
    output: z.never(),
    local: true,
  },
} as const satisfies Record<string, Operation>;
