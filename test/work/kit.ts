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

/** Adds a submodule `sub`, whose origin is the returned bare repository. `bump` commits there and in the submodule. */
export function addSubmodule(cockpit: Cockpit, repository: string) {
  const origin = join(cockpit.work, "library.git");
  sh(
    cockpit,
    repository,
    `git config --global protocol.file.allow always; git clone -q --bare ${cockpit.repository("library", { lib: "1\n" })} ${origin}
    git submodule add -q ${origin} sub; git commit -qm Submodule`,
  );
  const bump = (text: string) =>
    sh(
      cockpit,
      repository,
      `echo ${text} > sub/lib; git -C sub commit -qam Bump; git -C sub push -q origin HEAD:main; git commit -qam Bump`,
    );
  return { origin, bump };
}

/** Gives the repository a bare `origin` that has its main branch. */
export function addRemote(cockpit: Cockpit, repository: string) {
  const bare = `${repository}.git`;
  sh(cockpit, repository, `git init -q --bare ${bare}; git remote add origin ${bare}; git push -qu origin main`);
  return bare;
}

export const pathsIn = (cockpit: Cockpit, repository: string, revision: string) =>
  cockpit
    .git(repository, "ls-tree", "-r", "--name-only", revision)
    .split("\n")
    .filter((path) => !/^(\.cockpit|\.git|README)/.test(path));
