// Running the user's own ssh. Nothing here touches how it checks host keys or signs in.
import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { CockpitError } from "../../contract/errors.ts";
import { cockpitHome } from "../../contract/home.ts";
import type { Host } from "../../contract/operations/hosts.ts";
import { messageOf, systemCodeOf } from "../../helpers/errors.ts";
import { quoteForShell } from "../../helpers/text.ts";

/** A user's configuration for logins must not get in the way of a plain pipe. scp turns off the same. */
const PLAIN_PIPE = ["RemoteCommand=none", "ClearAllForwardings=yes", "PermitLocalCommand=no", "ForwardX11=no"];

export const unreachable = (message: string): CockpitError => new CockpitError("cockpit_unreachable", message);

export function sshFailure({ name, destination }: Host, reason: string): CockpitError {
  return unreachable(`ssh could not reach ${name}: ${reason}. Check that \`ssh ${destination}\` works.`);
}

async function configurationFor(host: Host): Promise<string> {
  try {
    return (await promisify(execFile)("ssh", ["-G", "-T", "--", host.destination])).stdout;
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") throw unreachable("--host needs ssh, which is not on PATH. Install OpenSSH.");
    throw sshFailure(host, (error as { stderr?: string }).stderr?.trim() || messageOf(error));
  }
}

function controlFolder(): string | undefined {
  const folder = join(cockpitHome(), "ssh");
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return folder;
  } catch {
    // A sandbox may forbid it, and ssh works without sharing.
    return undefined;
  }
}

/** Only the path, which the user configured, passes through the far shell. */
const bridgeCommand = ({ cockpitPath }: Host): string =>
  `${cockpitPath.startsWith("~/") ? `~/${quoteForShell(cockpitPath.slice(2))}` : quoteForShell(cockpitPath)} bridge`;

/** Cockpit's defaults apply only where the user's configuration is silent. */
export async function spawnBridge(host: Host, mayPrompt: boolean): Promise<ChildProcessWithoutNullStreams> {
  const configuration = await configurationFor(host);
  const cwd = /^controlpath /m.test(configuration) ? undefined : controlFolder();
  // Relative, as a socket's path must be short. Another configuration, such as another key, gets another connection.
  const controlPath = createHash("sha256").update(configuration).digest("hex").slice(0, 16);
  const options = [
    ...PLAIN_PIPE,
    ...(cwd ? ["ControlMaster=auto", `ControlPath=${controlPath}`, "ControlPersist=60"] : []),
    ...(/^connecttimeout none$/m.test(configuration) ? ["ConnectTimeout=10"] : []),
    ...(/^serveraliveinterval 0$/m.test(configuration) ? ["ServerAliveInterval=5"] : []),
    ...(mayPrompt ? [] : ["BatchMode=yes"]),
  ];
  const words = ["-T", ...options.flatMap((option) => ["-o", option]), "--", host.destination, bridgeCommand(host)];
  return spawn("ssh", words, { cwd });
}
