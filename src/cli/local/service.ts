// The daemon as a user service.
import { execFile } from "node:child_process";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { programPath } from "../../contract/built.ts";
import { cockpitHome } from "../../contract/home.ts";
import type { Output } from "../../contract/operations/index.ts";
import { serviceFile, serviceName } from "../../contract/service-file.ts";
import { messageOf } from "../../helpers/errors.ts";

interface Service {
  path: string;
  definition: string;
  enable: string[][];
  disable: string[][];
}

const startCommand = (): string[] => [process.execPath, programPath("cockpit"), "daemon", "start", "--foreground"];

function systemdService(): Service {
  const unit = `${serviceName()}.service`;
  const quote = (word: string): string => JSON.stringify(word).replaceAll("%", "%%");
  const systemctl = (...args: string[]): string[] => ["systemctl", "--user", ...args];
  return {
    path: serviceFile(process.env),
    definition: `[Unit]
Description=Cockpit task daemon

[Service]
ExecStart=:${startCommand().map(quote).join(" ")}
Environment=${quote(`COCKPIT_HOME=${cockpitHome()}`)}
Restart=on-failure
RestartSec=1
# Keepers and their agents must outlive the daemon.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
`,
    enable: [systemctl("daemon-reload"), systemctl("enable", unit), systemctl("restart", unit)],
    disable: [systemctl("disable", "--now", unit)],
  };
}

function launchdService(): Service {
  const path = serviceFile(process.env);
  const domain = `gui/${process.getuid?.()}`;
  const text = (value: string): string =>
    `<string>${value.replace(/[<>&]/g, (sign) => `&#${sign.charCodeAt(0)};`)}</string>`;
  return {
    path,
    definition: `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>${text(serviceName())}
  <key>ProgramArguments</key><array>${startCommand().map(text).join("")}</array>
  <key>EnvironmentVariables</key><dict><key>COCKPIT_HOME</key>${text(cockpitHome())}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
`,
    enable: [["launchctl", "bootstrap", domain, path]],
    disable: [["launchctl", "bootout", domain, path]],
  };
}

const service = (): Service => (process.platform === "darwin" ? launchdService() : systemdService());

/** Returns a warning if the service manager cannot be reached, as in a container. */
async function tellManager(commands: string[][]): Promise<string | undefined> {
  try {
    for (const [program = "", ...args] of commands) await promisify(execFile)(program, args);
    return undefined;
  } catch (error) {
    const steps = commands.map((command) => command.join(" ")).join(" && ");
    return `The service manager was not told (${messageOf(error).trim()}). Once it runs: ${steps}`;
  }
}

export async function installService(): Promise<Output<"daemon.install">> {
  const { path, definition, enable } = service();
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, definition);
  return { path, warning: await tellManager(enable) };
}

export async function uninstallService(): Promise<Output<"daemon.uninstall">> {
  const { path, disable } = service();
  const warning = await tellManager(disable);
  await rm(path, { force: true });
  return { path, warning };
}
