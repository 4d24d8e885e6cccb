// What really happened, from the agents' own logs and from the system.
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { jobsIn } from "./jobs.mjs";
import { listProcesses } from "./kit.mjs";

const linesOf = (path) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : []);
const namesIn = (folder, options) => (existsSync(folder) ? readdirSync(folder, options) : []);
const recordsIn = (path) => linesOf(path).map((line) => JSON.parse(line));

const sessionsIn = (folder) =>
  namesIn(folder, { recursive: true })
    .filter((name) => name.endsWith(".jsonl"))
    .flatMap((name) => recordsIn(join(folder, name)));

/** Each prompt that an agent recorded; those of one session are in order. */
function promptsOn({ user, environment }) {
  return [
    ...recordsIn(environment.STAND_IN_LOG).map(({ method, params }) => method === "session/prompt" && params.prompt),
    ...sessionsIn(join(user, ".claude", "projects")).map(({ type, message }) => type === "user" && message.content),
    ...sessionsIn(join(user, ".codex", "sessions")).map(
      ({ type, payload }) => type === "response_item" && payload.role === "user" && payload.content,
    ),
  ];
}

function folderOf(pid) {
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch {
    return "";
  }
}

/** Agents are known by their mark, and keepers, which have none of a run's, by their working folder. */
export const processesIn = (home) =>
  listProcesses()
    .filter(
      (entry) =>
        entry.mark()?.startsWith(encodeURIComponent(`${home}/`)) || folderOf(entry.pid).startsWith(`${home}/runs/`),
    )
    .map(({ pid }) => pid);

export function gatherEvidence({ machine, ledger, daemons, git }, listed) {
  const home = machine.environment.COCKPIT_HOME;
  return {
    received: jobsIn(JSON.stringify(promptsOn(machine))),
    ran: linesOf(ledger).map(Number),
    tasks: listed.map(({ id }) => id),
    branches: git("branch", "--list", "cockpit/*", "--format=%(refname:lstrip=3)").split("\n").filter(Boolean),
    processes: processesIn(home),
    folders: [
      ...["runs", "worktrees"].flatMap((kind) => namesIn(join(home, kind)).map((name) => join(kind, name))),
      ...namesIn(machine.temporary).filter((name) => name.startsWith("cockpit-")),
    ],
    complaints: daemons.complaints,
  };
}
