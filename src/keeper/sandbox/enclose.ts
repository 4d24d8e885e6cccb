// Turns a launch into one that runs inside the operating system's sandbox. The keeper is that sandbox's proxy.
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { MARK_VARIABLE } from "../../helpers/environment.ts";
import { admitsHost, hostRuleFor, parseHostRule } from "../../helpers/hosts.ts";
import { isInside } from "../../helpers/paths.ts";
import { markOf } from "../process-tree.ts";
import { type Enclosure, type Launch, runFiles } from "../wire.ts";
import { openDoor } from "./door.ts";
import { DOOR_HOST_VARIABLE, innerScriptOf } from "./inner-script.ts";

/** The library makes this writable in every sandbox, which would let them all share it. */
const SHARED_TEMPORARY_FOLDER = "/tmp/claude";

function laterHosts({ hostsFile }: Enclosure): string[] {
  try {
    return JSON.parse(readFileSync(hostsFile, "utf8"));
  } catch {
    return [];
  }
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

  const script = innerScriptOf(launch, enclosure, SandboxManager.getProxyAuthToken() ?? "");
  // The library puts empty files, which git would list, in the current folder if that is writable. The keeper's is not.
  const wrapped = await SandboxManager.wrapWithSandbox(script, "/bin/sh");
  return {
    ...launch,
    command: ["/bin/sh", "-c", `exec ${wrapped}`],
    // The tools that build the sandbox are found on the keeper's PATH, where the task can put nothing.
    environment: { ...launch.environment, PATH: process.env.PATH ?? "", [DOOR_HOST_VARIABLE]: doorHost },
  };
}
