// Someone who follows a page, in a repository of their own.
import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Cockpit } from "../kit/cockpit.ts";
import { expect } from "../kit/index.ts";
import { standInCommand } from "../kit/machine.ts";
import type { Model } from "../kit/model.ts";
import { type } from "./manual.ts";

/** A repository whose `npm test` passes once it has `built.txt`. */
export function shopFor(cockpit: Cockpit, files: Record<string, string> = {}) {
  symlinkSync(join(dirname(process.execPath), "npm"), join(cockpit.machine.bin, "npm"));
  cockpit.file("../user/.npmrc", "update-notifier=false\n");
  const briefs = Object.fromEntries(["job", "api", "web"].map((name) => [`${name}.md`, `BRIEF-${name}`]));
  const manifest = JSON.stringify({ scripts: { test: "cat built.txt" } });
  return cockpit.repository("shop", { "package.json": manifest, ...briefs, ...files });
}

export class Reader {
  /** What the reader types in place of the page's own ids and addresses. */
  readonly words: Record<string, string> = {};
  private readonly unread: string[];

  constructor(
    private readonly cockpit: Cockpit,
    model: Model,
    commands: string[],
    readonly folder = shopFor(cockpit),
  ) {
    this.unread = [...commands];
    model.always(() => ({ text: "Done." }));
    // The real one has no scripted server to talk to.
    cockpit.configure({ "agents.qoder.command": standInCommand });
  }

  /** Types the page's commands as far as the next that holds this text, and returns that one's data or text. */
  async upTo(text: string, cockpit = this.cockpit) {
    const index = this.unread.findIndex((command) => command.includes(text));
    expect(index, `a further example with "${text}"`).not.toBe(-1);
    let result;
    for (const command of this.unread.splice(0, index + 1)) result = await this.type(command, cockpit);
    return result;
  }

  async toTheEnd() {
    for (const command of this.unread.splice(0)) await this.type(command, this.cockpit);
  }

  private async type(command: string, cockpit: Cockpit) {
    const typed = Object.entries(this.words).reduce((line, [word, own]) => line.replaceAll(word, own), command);
    const output = await type(cockpit, typed, this.folder);
    if (!output.startsWith('{"ok"')) return output;
    const { ok, data } = JSON.parse(output.split("\n")[0]);
    // These exit 0 too.
    expect([ok, data.timeout === true, data.errorMessage ?? null], `${typed}\n${output}`).toEqual([true, false, null]);
    return data;
  }
}
