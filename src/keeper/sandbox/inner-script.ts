// What runs first inside a sandbox, after the library has set its own variables.
import { MARK_VARIABLE } from "../../helpers/environment.ts";
import { parseHostRule } from "../../helpers/hosts.ts";
import { quoteForShell } from "../../helpers/text.ts";
import { insideMarkOf, markOf } from "../process-tree.ts";
import type { Enclosure, Launch } from "../wire.ts";

/** The proxy's own password is in the process list, so the door has a secret name, passed in the environment. */
export const DOOR_HOST_VARIABLE = "COCKPIT_DOOR_HOST";

/** Where the library's proxies listen, inside. */
const [PROXY_PORT, SOCKS_PORT] = [3128, 1080];
const FIRST_FREE_PORT = 1024;
const LOOPBACK_NAMES = ["localhost", "127.0.0.1"];

const untilListening = (port: number): string => `socat -u /dev/null TCP:127.0.0.1:${port},retry=500,interval=0.01`;

/** A sandbox has a loopback of its own. Each port of the machine's that a rule names appears there too. */
function forwardings(hosts: string[], proxyPassword: string): string[] {
  const namesByPort = new Map<number, string>();
  for (const { name, port } of hosts.flatMap((host) => parseHostRule(host) ?? [])) {
    const isFree = port !== null && port >= FIRST_FREE_PORT && port !== PROXY_PORT && port !== SOCKS_PORT;
    if (isFree && LOOPBACK_NAMES.includes(name)) namesByPort.set(port, name);
  }
  return [...namesByPort].flatMap(([port, name]) => [
    `socat TCP-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr PROXY:127.0.0.1:${name}:${port},proxyport=${PROXY_PORT},proxyauth=srt:${proxyPassword} >/dev/null 2>&1 &`,
    untilListening(port),
  ]);
}

export function innerScriptOf(
  { command, folder, environment }: Launch,
  enclosure: Enclosure,
  proxyPassword: string,
): string {
  // The library would also keep private addresses from the proxy, where no rule could admit them.
  const direct = [...LOOPBACK_NAMES, "::1"].join();
  const variables = {
    PATH: environment.PATH ?? "",
    NO_PROXY: direct,
    no_proxy: direct,
    TMPDIR: enclosure.temporaryFolder,
    [MARK_VARIABLE]: insideMarkOf(markOf(folder)),
  };
  return [
    `printf '%s %s' "$HTTP_PROXY" "$${DOOR_HOST_VARIABLE}" >${quoteForShell(enclosure.doorFile)}`,
    // The library does not wait for its proxy, which a quick program would find missing.
    untilListening(PROXY_PORT),
    ...forwardings(enclosure.hosts, proxyPassword),
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${quoteForShell(value)}`),
    `exec ${command.map(quoteForShell).join(" ")}`,
  ].join("\n");
}
