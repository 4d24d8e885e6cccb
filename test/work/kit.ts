import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { type Cockpit, steps } from "../kit/cockpit.ts";

export const shell = (script: string) => steps({ shell: script });

/** Starts a stand-in task whose first turn runs the script. */
export const runScript = (cockpit: Cockpit, script: string, flags: object) => cockpit.run(shell(script), { ...flags });

export const sh = (cockpit: Cockpit, folder: string, script: string) =>
  execFileSync("sh", ["-ec", script], {
    cwd: folder,
    env: cockpit.environment,
    encoding: "utf8",
    stdio: "pipe",
  }).trim();

/** Every file by its path: a link as its target, and an executable with a mark. */
export function filesIn(folder: string, prefix = ""): Record<string, string> {
  const entries = readdirSync(join(folder, prefix)).filter((name) => name !== ".git");
  return Object.assign(
    {},
    ...entries.map((name) => {
      const [path, full] = [join(prefix, name), join(folder, prefix, name)];
      const entry = lstatSync(full);
      if (entry.isDirectory()) return filesIn(folder, path);
      if (entry.isSymbolicLink()) return { [path]: `-> ${readlinkSync(full)}` };
      return { [path]: readFileSync(full, "utf8").trim() + (entry.mode & 0o100 ? " (executable)" : "") };
    }),
  );
}

export const rowsOf = ({ files }) => files.map(({ status, path }) => `${status} ${path}`);

export const committedIn = (cockpit: Cockpit, folder: string) =>
  cockpit.git(folder, "show", "--name-status", "--no-renames", "--format=", "HEAD").split("\n");

export const bytesIn = (folder: string): number =>
  existsSync(folder)
    ? readdirSync(folder, { recursive: true }).reduce((sum, name) => {
        const entry = lstatSync(join(folder, String(name)));
        return sum + (entry.isFile() ? entry.size : 0);
      }, 0)
    : 0;

export const PRUNE_EVERYTHING = "git reflog expire --expire=now --all; git gc --quiet --prune=now";

/** Makes `main` and the worktree's branch disagree about README.md. */
export const diverge = (cockpit: Cockpit, repository: string, worktree: string) => {
  sh(cockpit, repository, "echo theirs > README.md; echo other > other; git add .; git commit -qm Theirs");
  sh(cockpit, worktree, "echo ours > README.md; git commit -qam Ours");
};
