// Where one workspace's checkpoints are kept. Only what differs from HEAD is stored; a ref keeps each HEAD alive.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { writeWhole } from "../helpers/files.ts";
import { type FileState, type Files, type Reading, readFiles } from "./files.ts";
import type { Git } from "./git.ts";
import type { Checkout, RawPath } from "./plumbing/checkout.ts";
import { copyObjects, storingIn } from "./plumbing/objects.ts";
import { objectsBeyond } from "./plumbing/trees.ts";
import { removeStaleLocks } from "./stale-files.ts";

export interface Checkpoint extends FileState {
  headTree: string;
  top: string;
  commonFolder: string;
  /** Names the stored list of what was ignored. */
  ignoredList: string;
}

const digestOf = (text: string): string => createHash("sha256").update(text).digest("hex");

export class CheckpointFolder {
  private readonly objects: string;
  /** It holds a digest of the folder, so that a restored backup and its original never delete each other's refs. */
  private readonly refPrefix: string;

  constructor(readonly path: string) {
    this.objects = join(path, "objects");
    this.refPrefix = `refs/cockpit/checkpoints/${basename(path)}-${digestOf(path).slice(0, 8)}/`;
  }

  /** The checkout, able to read these checkpoints. What it writes is stored with them. */
  open(checkout: Checkout): Checkout {
    return existsSync(this.objects) ? storingIn(checkout, this.objects) : checkout;
  }

  /** What `previous` has already stored is not stored again. */
  async take(checkout: Checkout, previous: Checkpoint | null, reading: Reading): Promise<[Checkpoint, Files]> {
    await mkdir(join(this.objects, "pack"), { recursive: true, mode: 0o700 });
    const opened = this.open(checkout);
    const storing = { ...opened, git: opened.git.configured("core.fsync=loose-object,pack", "core.fsyncMethod=batch") };
    const files = await readFiles(storing, { ...reading, earlier: previous });
    const { head, branch, tree, stagedTree, operation, leftOut, headTree } = files;
    const { commonFolder } = checkout;
    const hasSameHead = previous?.head === head && previous.commonFolder === commonFolder;
    const isKept = (one: string): boolean => hasSameHead && [previous.tree, previous.stagedTree].includes(one);
    const newTrees = [...new Set([tree, stagedTree])].filter((one) => !isKept(one));
    await Promise.all([
      head && !hasSameHead && this.keepCommit(checkout, head),
      ...newTrees.map((one) => this.keepTree(storing, headTree, one)),
    ]);
    const ignoredList = this.saveList(files.status.ignored);
    const top = checkout.git.folder;
    return [{ head, headTree, branch, tree, stagedTree, operation, leftOut, top, commonFolder, ignoredList }, files];
  }

  /** Copies a tree's objects even if the repository has them, as `git gc` may drop any that HEAD does not hold. */
  async keepTree(storing: Checkout, headTree: string, tree: string): Promise<void> {
    await copyObjects(storing, await objectsBeyond(storing, headTree, tree), this.objects);
  }

  /** The files and folders that were there at the checkpoint, but are not in its tree. */
  async unstoredIn({ ignoredList, leftOut }: Checkpoint): Promise<Set<RawPath>> {
    const ignored: RawPath[] = JSON.parse(await readFile(join(this.path, ignoredList), "utf8"));
    return new Set([...ignored, ...leftOut.map(({ path }) => path)]);
  }

  async discard(git: Git): Promise<void> {
    for (const commonFolder of await this.repositories()) {
      await removeStaleLocks(commonFolder);
      const repository = git.in("/").with({ GIT_DIR: commonFolder }).withoutHooks();
      // The repository may be gone, and its refs with it.
      const deletions = await repository.ask("for-each-ref", "--format=delete %(refname)", this.refPrefix);
      if (deletions) await repository.output(["update-ref", "--stdin"], `${deletions}\n`);
    }
    await rm(this.path, { recursive: true, force: true });
  }

  private async keepCommit({ git, commonFolder }: Checkout, commit: string): Promise<void> {
    // Noted first, so that `discard` finds the ref even if the daemon dies before the checkpoint is recorded.
    const known = await this.repositories();
    if (!known.includes(commonFolder)) writeWhole(this.path, "repositories", JSON.stringify([...known, commonFolder]));
    await git.run("update-ref", this.refPrefix + commit, commit);
  }

  private async repositories(): Promise<string[]> {
    const path = join(this.path, "repositories");
    return existsSync(path) ? JSON.parse(await readFile(path, "utf8")) : [];
  }

  private saveList(paths: RawPath[]): string {
    const text = JSON.stringify(paths);
    const name = `ignored-${digestOf(text).slice(0, 16)}`;
    if (!existsSync(join(this.path, name))) writeWhole(this.path, name, text);
    return name;
  }
}
