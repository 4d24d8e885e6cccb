import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Cockpit } from "../kit/cockpit.ts";

export const HOSTILE = `$(touch pwned) \`touch pwned\` "; touch pwned; " '; touch pwned; ' * \\ $HOME {{args.x}} 日本語\nEOF\n`;

export const fleetText = (nodes: object, top: object = {}) =>
  stringify({ version: 1, defaults: { agent: "stand-in" }, ...top, nodes });

export const gate = (run: string, more: object = {}) => ({ type: "gate", gate: "command", run, ...more });
export const human = (ask: string, more: object = {}) => ({ type: "gate", gate: "human", ask, ...more });

/** Runs a Fleet of the home's in the work folder, unless the flags name another. */
export async function startFleet(cockpit: Cockpit, nodes: object, top: object = {}, flags = {}): Promise<string> {
  cockpit.file("../cockpit/fleets/demo.yaml", fleetText(nodes, top));
  return (await cockpit.ok("fleet", "run", "demo", flags)).runId;
}

export const statusesOf = ({ nodes }) => Object.fromEntries(nodes.map(({ id, status }) => [id, status]));

export function textOf(cockpit: Cockpit, name: string) {
  const path = join(cockpit.work, name);
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}

/** A shell command that waits until the test writes that file in the work folder. */
export const untilFile = (cockpit: Cockpit, name: string) =>
  `while [ ! -e ${join(cockpit.work, name)} ]; do sleep 0.05; done`;

/** Lets Claude Code run `cockpit` without asking, in the scratch user's settings. */
export const allowCockpit = (cockpit: Cockpit) =>
  cockpit.file("../user/.claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash(cockpit:*)"] } }));
