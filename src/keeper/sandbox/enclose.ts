// Turns a launch into one that runs inside the operating system's sandbox. The keeper is that sandbox's proxy.
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { MARK_VARIABLE } from "../../helpers/environment.ts";
import { admitsHost, hostRuleFor, parseHostRule } from "../../helpers/hosts.ts";
import { isInside } from "../../helpers/paths.ts";
import { quoteForShell } from "../../helpers/text.ts";
import { insideMarkOf, markOf } from "../process-tree.ts";
import { type Enclosure, type Launch, runFiles } from "../wire.ts";
import { openDoor } from "./door.ts";

/** The proxy's own password is in the process list, so the door has a secret name, passed in the environment. */
const DOOR_HOST_VARIABLE = "COCKPIT_DOOR_HOST";
/** The library makes this writable in every sandbox, which would let them all share it. */
const SHARED_TEMPORARY_FOLDER = "/tmp/claude";
const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "::1"];

function laterHosts({ hostsFile }: Enclosure): string[] {
  try {
    return JSON.parse(readFileSync(hostsFile, "utf8"));
  } catch {
    return [];
  }
}

/** A sandbox has a loopback of its own. Only a name for which a rule admits the machine's goes to the proxy. */
function directNames(hosts: string[]): string {
  const admitted = hosts.map((host) => parseHostRule(host)?.name.replace(/[[\]]/g, ""));
  return LOOPBACK_NAMES.filter((name) => !admitted.includes(name)).join();
}

/** It runs inside, after the library has set its own variables. */
function scriptFor({ command, folder, environment }: Launch, { hosts, doorFile, temporaryFolder }: Enclosure): string {
  const direct = directNames(hosts);
  const variables = {
    PATH: environment.PATH ?? "",
    NO_PROXY: direct,
    no_proxy: direct,
    TMPDIR: temporaryFolder,
    [MARK_VARIABLE]: insideMarkOf(markOf(folder)),
  };
  return [
    `printf '%s %s' "$HTTP_PROXY" "$${DOOR_HOST_VARIABLE}" >${quoteForShell(doorFile)}`,
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${quoteForShell(value)}`),
    `exec ${command.map(quoteForShell).join(" ")}`,
  ].join("\n");
}

/** It throws if any part of the sandbox is missing. */
export async function enclose(
  launch: Launch,
  enclosure: Enclosure,
  onRefused: (host: string) => void,
): Promise<Launch> {
  if (!enclosure.writable.some((folder) => isInside(launch.directory, folder))) {
    throw new Error(`its working folder ${launch.directory} is gone, or is not the one that its sandbox was made for`);
  }
  // The library reads these, and its helper inherits the mark, so that it ends with the run.
  Object.assign(process.env, enclosure.keeperVariables, {
    [MARK_VARIABLE]: markOf(launch.folder),
    HOME: launch.folder,
  });
  // The package's index would also load a schema library, which doubles the time.
  const { SandboxManager } = await import("@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-manager.js");
  const { writable, readOnly, hidden, shown, door } = enclosure;
  const doorHost = `${randomBytes(16).toString("hex")}.cockpit.invalid`;
  await openDoor(runFiles.door, door);

  async function admits({ host, port = 0 }: { host: string; port?: number }): Promise<boolean> {
    const wanted = hostRuleFor(host, port);
    if (admitsHost([...enclosure.hosts, ...laterHosts(enclosure)], wanted)) return true;
    if (parseHostRule(wanted)) onRefused(wanted);
    return false;
  }
  const network = {
    allowedDomains: [doorHost],
    deniedDomains: [],
    mitmProxy: { socketPath: runFiles.door, domains: [doorHost] },
  };
  const denyWrite = [...readOnly, ...[SHARED_TEMPORARY_FOLDER].filter(existsSync)];
  const filesystem = { allowWrite: writable, denyWrite, denyRead: hidden, allowRead: shown };
  await SandboxManager.initialize({ network, filesystem }, admits);
  // The library only warns if it cannot block unix sockets, through which a program could reach the whole desktop.
  const [warning] = SandboxManager.checkDependencies().warnings;
  if (warning) throw new Error(`its sandbox is incomplete: ${warning}`);

  // The library puts empty files, which git would list, in the current folder if that is writable. The keeper's is not.
  const wrapped = await SandboxManager.wrapWithSandbox(scriptFor(launch, enclosure), "/bin/sh");
  return {
    ...launch,
    command: ["/bin/sh", "-c", `exec ${wrapped}`],
    // The tools that build the sandbox are found on the keeper's PATH, where the task can put nothing.
    environment: { ...launch.environment, PATH: process.env.PATH ?? "", [DOOR_HOST_VARIABLE]: doorHost },
  };
}
