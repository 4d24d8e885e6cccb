// The `cockpit` in a home's bin/, which tasks and the user service run. Each daemon points it at its own build.
import { mkdirSync } from "node:fs";
import { quoteForShell } from "../helpers/text.ts";
import { writeWhole } from "../helpers/write-whole.ts";
import { programPath } from "./built.ts";
import type { HomePaths } from "./home.ts";

export const launcherIn = ({ bin }: HomePaths): string => `${bin}/cockpit`;

export function writeLauncher({ bin }: HomePaths): void {
  const script = `#!/bin/sh
node=${quoteForShell(process.execPath)}
# An upgrade may have deleted that Node.
[ -x "$node" ] || node=node
exec "$node" ${quoteForShell(programPath("cockpit"))} "$@"
`;
  mkdirSync(bin, { recursive: true, mode: 0o700 });
  writeWhole(bin, "cockpit", script, 0o700);
}
