// Looking at a sandbox from inside.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import type { Cockpit } from "../kit/cockpit.ts";
import { expect, lacks, steps } from "../kit/index.ts";

export const lacksSandbox = process.platform !== "linux" || ["bwrap", "socat", "rg"].some(lacks);

/** Has a stand-in's task run a script, and returns what that printed. */
export async function inside(cockpit: Cockpit, taskId: string, script: string): Promise<string> {
  const report = await cockpit.ask(taskId, steps({ shell: `exec 2>&1\n${script}\ntrue` }));
  expect(report, report.message).toMatchObject({ stopReason: "turn_ended" });
  return report.message.trim();
}

/** A script that tries each command, and prints a line `RESULT name yes` or `RESULT name no`. */
export const trials = (commands: Record<string, string>): string =>
  Object.entries(commands)
    .map(([name, command]) => `if (${command}) >/dev/null 2>&1; then r=yes; else r=no; fi; echo "RESULT ${name} $r"`)
    .join("\n");

/** The names of the trials that worked and of those that failed. */
export function outcomesIn(output: string) {
  const named = (result: string) =>
    [...output.matchAll(new RegExp(`RESULT (\\w+) ${result}`, "g"))].map(([, name]) => name);
  return { worked: named("yes"), failed: named("no") };
}

export async function expectInside(
  cockpit: Cockpit,
  taskId: string,
  { works = {}, fails = {} }: Record<string, Record<string, string>>,
) {
  const output = await inside(cockpit, taskId, trials({ ...works, ...fails }));
  expect(outcomesIn(output)).toEqual({ worked: Object.keys(works), failed: Object.keys(fails) });
}

/** The replies of `cockpit` commands that a stand-in's task runs, one after another. */
export async function callsFrom(cockpit: Cockpit, taskId: string, ...commands: string[]) {
  const output = await inside(cockpit, taskId, commands.join("\n"));
  return output.split("\n").map((line) => JSON.parse(line));
}

/** A server on the machine's loopback, which counts its requests. */
export async function loopbackServer() {
  const site = { host: "", requests: 0, get: "" };
  const server = createServer((_request, response) => response.end(`request ${++site.requests}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  site.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  site.get = `curl --fail --silent --noproxy '' http://${site.host}/`;
  return site;
}
