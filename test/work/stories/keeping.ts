// Rule 2: Cockpit destroys nothing that a person or an agent wrote.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { expect } from "../../kit/index.ts";
import { byproductIn, isContested } from "./change.ts";
import { clash, type Disk, diskOf, only, pathsIn, textOf } from "./judge.ts";
import { isOthers } from "./shop.ts";
import type { Moment, Story } from "./story.ts";

/** Without what a set-up, a verification or a new copy would make again. */
export const writtenIn = (story: Story, disk: Disk) =>
  only(disk, (path) =>
    path === ".env" ? disk[path] !== story.start.disk[path] : !byproductIn(story, path, disk[path]),
  );

export const branchesIn = (refs: Record<string, string>, except?: string) =>
  only(refs, (name) => name.startsWith("refs/heads/") && name !== except);

export function checkUsersFiles(story: Story) {
  const isUsers = (path: string) => /^(mine-|\.env$)/.test(path) || (story.setting.worktree && path === "lines");
  expect(only(diskOf(story.shop.repository), isUsers), "the user's files").toEqual(only(story.start.disk, isUsers));
}

/** Whether checking this version out gives these very bytes and permissions. */
function isExactly(story: Story, version: string | undefined, file: string) {
  const permissions = (version?.startsWith("100755") ? 0o777 : 0o666) & ~process.umask();
  return ["link", permissions.toString(8)].includes(file.split(" ")[0]) && story.judge.versionOf(file) === version;
}

export function hasWorkInSubmodule(story: Story) {
  const lacking = ["-C", "lib", "rev-list", "--all", "--not", "--tags"];
  return (
    story.setting.submodule === "agent" &&
    (story.now.disk["lib/code"].includes("agent-") || story.git(...lacking).length > 0)
  );
}

/** After `complete` or `remove`, each file is in the kept folder, the rescue ref or the branch. */
export function checkKept(story: Story, before: Moment, { keptFiles = [], keptIn, rescueRef }) {
  const refs = story.judge.refsIn(story.shop.repository);
  expect(branchesIn(refs), "the branches").toEqual(branchesIn(before.refs));
  const commit = rescueRef ? refs[rescueRef] : before.head;
  const holders = story.judge.lines(story.shop.repository, "for-each-ref", "--contains", commit);
  expect(holders, "the refs that hold the work").not.toEqual([]);
  const [inGit, kept] = [story.versionsIn(commit), keptIn ? diskOf(keptIn) : {}];
  const written = writtenIn(story, before.disk);
  const isBeyondGit = (path: string) =>
    !path.startsWith("lib/") && !(inGit[path] && isExactly(story, inGit[path], written[path]));
  const expected = only(written, isBeyondGit);
  expect(kept, "the kept files").toMatchObject(expected);
  for (const path of pathsIn(expected)) {
    const isNamed = keptFiles.some((name) => name === path || (name.endsWith("/") && path.startsWith(name)));
    expect(isNamed, `keptFiles names ${path}`).toBe(true);
  }
  for (const kind of new Set(pathsIn(expected).map((path) => kindOf(path, inGit[path])))) story.count(`kept: ${kind}`);
  if (rescueRef) story.count("kept: rescue ref");
}

const kindOf = (path: string, version?: string) =>
  version ? "exact bytes" : (/^(large|nested|\.env)/.exec(path)?.[0] ?? "ignored");

/** Returns whether the worktree has gone. */
export function checkReleased(story: Story, before: Moment, mayStay: boolean, answer) {
  if (story.setting.worktree && !existsSync(story.task.directory)) {
    expect(mayStay && before.disk["lib/code"].includes("agent-"), "a submodule's work has gone").toBe(false);
    checkKept(story, before, answer);
    return true;
  }
  expect(diskOf(story.task.directory), "the folder that stays").toEqual(before.disk);
  if (story.setting.worktree) story.expectReason("release", "stays", { stays: mayStay && answer.warning });
  return false;
}

/** The set-up runs again, and may overwrite what is committed. Returns the versions that it overwrote. */
export function checkResumed(story: Story, before: Moment, disk: Disk) {
  const written = writtenIn(story, before.disk);
  const isOverwritten = (path: string) =>
    byproductIn(story, path, disk[path]) === "setup" && before.own[path] && before.committed[path] === before.own[path];
  expect(writtenIn(story, disk), "the resumed files").toEqual(only(written, (path) => !isOverwritten(path)));
  return only(before.own, isOverwritten);
}

/** A merge writes only what the target has changed, and may take the set-up's changes back. */
export function checkMerged(story: Story, before: Moment, after: Moment) {
  const target = story.versionsIn(before.refs["refs/heads/main"]);
  const isBrought = (path: string) =>
    isOthers(story.setting, path) ||
    isContested(story, path) ||
    byproductIn(story, path, before.disk[path]) === "setup" ||
    (target[path] !== before.base[path] && target[path] !== before.own[path]) ||
    (story.past.contested && textOf(after.disk[path]).includes("user-"));
  const untouched = ({ disk }: Moment) =>
    only(writtenIn(story, disk), (path) => !isBrought(path.startsWith("lib/") ? "lib" : path));
  expect(untouched(after), "the files that the merge does not bring").toEqual(untouched(before));
}

export function expectRestored(story: Story, now: Moment, then: Moment) {
  const state = ({ disk, head, branch, seen }: Moment) => ({ disk, head, branch, lib: seen.lib });
  expect(state(now), "what the undo restores").toEqual(state(then));
  expect(branchesIn(now.refs), "the branches").toEqual(branchesIn(then.refs));
  story.count("undo");
}

/** Git names only the folder then, so a rewind cannot know which of its files are new. */
function wasInIgnoredFolder(path: string, { disk, seen }: Moment) {
  const isBeside = (other: string) => other.startsWith(`${dirname(path)}/`);
  return pathsIn(disk).some(isBeside) && !pathsIn(seen).some(isBeside);
}

/** Whether a file that git does not see stands where a rewind must write. */
export const hasObstacle = (now: Moment, then: Moment) =>
  pathsIn(now.disk).some(
    (path) => !now.seen[path] && pathsIn(then.seen).some((one) => one !== "lib" && (one === path || clash(one, path))),
  );

/** What git saw at `then` comes back, what it has seen since goes, and the rest stays. */
export function checkRewound(story: Story, before: Moment, now: Moment, then: Moment) {
  const isWork = (path: string) =>
    path !== "lib" && [before, then].every(({ disk }) => !byproductIn(story, path, disk[path]));
  for (const path of pathsIn(before.disk, then.seen, now.disk).filter(isWork)) {
    const file = now.disk[path];
    if (path.startsWith("lib/")) continue;
    if (!then.seen[path]) {
      const goes = before.seen[path] && !then.disk[path];
      if (goes && wasInIgnoredFolder(path, then) && file === before.disk[path]) continue;
      expect(file, `${path}, which ${goes ? "is new" : "git did not see"}`).toBe(goes ? undefined : before.disk[path]);
    } else if (then.seen[path] !== then.committed[path] && then.seen[path] !== before.seen[path]) {
      expect(file, `the bytes of ${path}`).toBe(then.disk[path]);
      story.count("rewound to exact bytes");
    } else {
      const version = file && story.judge.versionOf(file, { folder: story.task.directory, path });
      expect(version, `the version of ${path}`).toBe(then.seen[path]);
    }
  }
  if (!before.disk["lib/code"]?.includes("agent-")) expect(now.seen.lib, "the submodule").toBe(then.seen.lib);
}
