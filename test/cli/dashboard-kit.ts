// A person at the dashboard, in a real terminal of 80 by 24.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Cockpit } from "../kit/cockpit.ts";
import { expect } from "../kit/index.ts";
import { openTerminal } from "../kit/terminal.ts";

export async function openDashboard(cockpit: Cockpit, flags: string[] = []) {
  const terminal = await openTerminal(cockpit, flags, undefined, { columns: 80, rows: 24 });
  const sees = (expected: string | RegExp) => expect.poll(terminal.text).toMatch(expected);
  const position = () => /(\d+)\/\d+\s*$/.exec(terminal.text().split("\n")[0])?.[1];
  await sees("q quit");
  return {
    ...terminal,
    sees,
    async press(keys: string, expected: string | RegExp) {
      terminal.type(keys);
      await sees(expected);
    },
    /** Goes down the list from its top, as far as the task with this name. */
    async choose(name: string) {
      terminal.type("g");
      for (let row = 1; ; row++) {
        await expect.poll(position).toBe(String(row));
        if (new RegExp(`^>. ?${name}`, "m").test(terminal.text())) return;
        terminal.type("j");
      }
    },
    /** With SCREENSHOTS=FOLDER, saves the screen for `cat` to show in any terminal. */
    save(name: string) {
      if (process.env.SCREENSHOTS) writeFileSync(join(process.env.SCREENSHOTS, `${name}.ansi`), terminal.drawing());
    },
  };
}
