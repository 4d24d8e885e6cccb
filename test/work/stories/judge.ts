// Reads folders and repositories with the disk and plain git. It stores objects only in a repository of its own.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Cockpit } from "../../kit/cockpit.ts";

/** Each file's permissions and exact bytes, as `644 text`. A link is `link target`. */
export type Disk = Record<string, string>;
/** Each file's mode and object, as `100644 id`. */
export type Versions = Record<string, string>;

const LARGE = 50 * 1024 * 1024;

/** Git's own files, apart from those of a nested repository. There git rewrites the index when it only looks. */
const UNREAD = new Set([".git", "lib/.git", "nested/.git/index"]);

export function diskOf(folder: string, prefix = "", disk: Disk = {}) {
  for (const path of readdirSync(join(folder, prefix)).map((name) => prefix + name)) {
    if (UNREAD.has(path)) continue;
    const [full, entry] = [join(folder, path), lstatSync(join(folder, path))];
    const permissions = (entry.mode & 0o777).toString(8);
    if (entry.isDirectory()) diskOf(folder, `${path}/`, disk);
    else if (entry.isSymbolicLink()) disk[path] = `link ${readlinkSync(full)}`;
    else if (entry.size <= LARGE) disk[path] = `${permissions} ${readFileSync(full, "latin1")}`;
    else disk[path] = `${permissions} ${entry.size} bytes: ${execFileSync("head", ["-n1", full])}`;
  }
  return disk;
}

export const textOf = (file = "") => file.slice(file.indexOf(" ") + 1);

export const pathsIn = (...all: object[]) => [...new Set(all.flatMap(Object.keys))].sort();

export const differing = (one: Versions | Disk, other: Versions | Disk) =>
  pathsIn(one, other).filter((path) => one[path] !== other[path]);

/** Whether a file at one path would be in a folder at the other. */
export const clash = (one: string, other: string) => one.startsWith(`${other}/`) || other.startsWith(`${one}/`);

export const only = (files: Versions | Disk, isWanted: (path: string) => boolean) =>
  Object.fromEntries(Object.entries(files).filter(([path, file]) => file !== undefined && isWanted(path)));

export class Judge {
  private readonly folder: string;
  private readonly answers = new Map<string, any>();

  constructor(private readonly cockpit: Cockpit) {
    this.folder = join(cockpit.work, "judge");
    cockpit.git(cockpit.work, "init", "--bare", "judge");
  }

  git(cwd: string, args: string[], input?: string, variables = {}) {
    const env = { ...this.cockpit.environment, ...variables };
    return execFileSync("git", ["-c", "core.quotePath=false", ...args], { cwd, env, input, stdio: "pipe" }).toString();
  }
  lines(cwd: string, ...args: string[]) {
    return this.git(cwd, args).split("\n").filter(Boolean);
  }

  /** Starting git is most of what the oracle costs. */
  private once<Answer>(question: unknown, ask: () => Answer): Answer {
    const key = JSON.stringify(question);
    if (!this.answers.has(key)) this.answers.set(key, ask());
    return this.answers.get(key);
  }

  refsIn(repository: string): Record<string, string> {
    const refs = this.lines(repository, "show-ref", "--head").map((line) => line.split(" "));
    return Object.fromEntries(refs.map(([commit, name]) => [name, commit]));
  }

  /** `commit` must be an id. */
  versionsIn(repository: string, commit: string): Versions {
    return this.once(commit, () => {
      const rows = this.lines(repository, "ls-tree", "-r", commit).map((line) => line.split("\t"));
      return Object.fromEntries(rows.map(([entry, path]) => [path, entry.replace(/ \w+ /, " ")]));
    });
  }

  /** What git would store for a file with these very bytes, or with `path` after its filters. */
  versionOf(file: string, cleanedAs?: { folder: string; path: string }) {
    const [permissions, text] = [file.split(" ")[0], textOf(file)];
    const isLink = permissions === "link";
    const filters = cleanedAs && !isLink ? [`--path=${cleanedAs.path}`] : [];
    const args = [`--git-dir=${this.folder}`, "--work-tree=.", "hash-object", "-w", "--stdin", ...filters];
    const isConverted = filters.length > 0 && /\.(nb|txt)$/.test(cleanedAs!.path);
    const id = this.once([text, isConverted && filters], () => this.git(cleanedAs?.folder ?? this.folder, args, text));
    return `${isLink ? 120000 : Number.parseInt(permissions, 8) & 0o100 ? 100755 : 100644} ${id.trim()}`;
  }

  treeOf(versions: Versions) {
    const entries = pathsIn(versions).map((path) => `${versions[path]}\t${path}\n`);
    return this.once(entries, () => {
      rmSync(join(this.folder, "index"), { force: true });
      this.git(this.folder, ["update-index", "--index-info"], entries.join(""));
      return this.git(this.folder, ["write-tree", "--missing-ok"]).trim();
    });
  }

  patch(repository: string, from: Versions, to: Versions) {
    const paths = new Set(differing(from, to));
    const trees = [from, to].map((side) => this.treeOf(only(side, (path) => paths.has(path))));
    const variables = { GIT_ALTERNATE_OBJECT_DIRECTORIES: join(repository, ".git/objects") };
    return this.once(trees, () => this.git(this.folder, ["diff", "--no-renames", ...trees], undefined, variables));
  }

  /** A checkout as it is now. */
  read(folder: string) {
    const [disk, refs] = [diskOf(folder), this.refsIn(folder)];
    const link = join(folder, ".git");
    const gitFolder = lstatSync(link).isFile() ? resolve(folder, readFileSync(link, "utf8").slice(8).trim()) : link;
    const rows = this.lines(folder, "ls-files", "-t", "--stage", "--others", "--exclude-standard");
    const untracked = rows.filter((row) => row.startsWith("?")).map((row) => row.slice(2));
    const entries = rows.map((row) => /^\w (\d+ \w+) (\d)\t(.*)/.exec(row)).filter((entry) => entry !== null);
    const index: Versions = Object.fromEntries(entries.map(([, version, , path]) => [path, version]));
    const large = untracked.filter((path) => /^\d+ bytes/.test(textOf(disk[path])));
    const paths = [...Object.keys(index), ...untracked].filter((path) => disk[path] && !large.includes(path));
    /** What `git add` would make of it, without large files and nested repositories. */
    const seen: Versions = Object.fromEntries(
      paths.map((path) => [path, this.versionOf(disk[path], { folder, path })]),
    );
    if (index.lib) seen.lib = `160000 ${this.lines(join(folder, "lib"), "rev-parse", "HEAD")}`;
    return {
      disk,
      seen,
      index,
      large,
      repositories: untracked.filter((path) => path.endsWith("/")).map((path) => path.slice(0, -1)),
      refs,
      head: refs.HEAD,
      committed: this.versionsIn(folder, refs.HEAD),
      branch: /^ref: (.*)/.exec(readFileSync(join(gitFolder, "HEAD"), "utf8"))?.[1],
      isMerging: existsSync(join(gitFolder, "MERGE_HEAD")),
      hasConflicts: entries.some(([, , stage]) => stage !== "0"),
    };
  }
}

export type Checkout = ReturnType<Judge["read"]>;
