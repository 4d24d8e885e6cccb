// Ways into a Cockpit that the faults of a machine need.
import { once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import type { Cockpit } from "../kit/cockpit.ts";

/** With no environment of its own, as the app and --host call. */
export async function callBare(cockpit: Cockpit, operation: string, input: object = {}): Promise<any> {
  const call = request({ socketPath: join(cockpit.home, "daemon.sock"), method: "POST", path: `/v1/${operation}` });
  const [response] = await once(call.end(JSON.stringify(input)), "response");
  return json(response);
}

export const checkNamed = (doctor, name: string) => doctor.checks.find((check) => check.name === name);

/** Its commands are run by a shell that has done this first. */
export const after = (cockpit: Cockpit, script: string, ...lead: string[]) =>
  cockpit.with({ node: ["/bin/sh", "-c", `${script}; exec "$@"`, "sh", ...lead, process.execPath] });

/** Its commands load this first. The daemon does not. */
export const preloading = (cockpit: Cockpit, source: string) =>
  cockpit.with({ node: [process.execPath, "--require", cockpit.file("preload.cjs", source)] });

/** `doctor` would ask each of them for its version. */
export const withoutRealAgents = (cockpit: Cockpit) =>
  cockpit.configure(
    Object.fromEntries(["claude", "codex", "grok", "cockpit", "stand-in"].map((id) => [`agents.${id}.enabled`, false])),
  );
