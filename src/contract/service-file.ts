// Where `daemon install` writes the user service of a home.
import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { join } from "node:path";
import { cockpitHome } from "./home.ts";

/** Each home has a service of its own. */
export function serviceName(): string {
  const isUsualHome = cockpitHome() === join(homedir(), ".cockpit");
  // The plain name "cockpit" is taken by the unit of a well-known server console.
  return isUsualHome
    ? "cockpit-tasks"
    : `cockpit-tasks-${createHash("sha256").update(cockpitHome()).digest("hex").slice(0, 8)}`;
}

export const serviceFile = ({ XDG_CONFIG_HOME }: Record<string, string | undefined>): string =>
  process.platform === "darwin"
    ? join(homedir(), "Library", "LaunchAgents", `${serviceName()}.plist`)
    : join(XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd", "user", `${serviceName()}.service`);
