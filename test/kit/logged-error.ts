import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect } from "vitest";
import type { Cockpit } from "./cockpit.ts";
import { repositoryRoot } from "./machine.ts";

/**
 * Makes a new daemon log an error, by taking the app's port before it starts. Returns the line of source that the top
 * of the stack trace names, if it names one.
 */
export async function sourceOfLoggedError(cockpit: Cockpit) {
  cockpit.configure({ "web.port": 0 });
  const { port } = new URL((await cockpit.ok("web")).url);
  await cockpit.stop();
  const squatter = createServer();
  await once(squatter.listen(Number(port), "127.0.0.1"), "listening");
  await cockpit.ok("daemon", "start");
  await expect.poll(() => cockpit.loggedErrors).toEqual([expect.stringContaining("Could not serve the app")]);
  squatter.close();
  const [, file, line] = /Z error .*\n +at .*?\b(src\/\S+\.ts):(\d+)/.exec(cockpit.log) ?? [];
  return file && readFileSync(join(repositoryRoot, file), "utf8").split("\n")[Number(line) - 1];
}
