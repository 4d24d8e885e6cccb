// A database that is moved away or replaced, and a disk that is full.
import { copyFileSync, existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openDatabase } from "../../src/store/open.ts";
import { expect, test } from "../kit/index.ts";

const failedChecks = async (cockpit, name: string) =>
  (await cockpit.ok("doctor")).checks.filter((check) => check.name === name && !check.ok);

test("a damaged database that is moved away leaves none of its log in the next", { tags: "quick" }, async ({
  cockpit,
}) => {
  const path = join(cockpit.home, "cockpit.db");
  const kept = await cockpit.task("run", { command: "true" });
  const backup = await cockpit.ok("backup", join(cockpit.work, "backup"));
  const idsInAll = async () => (await cockpit.task("list", { all: true })).map(({ id }) => id);
  async function crashAndMoveAway() {
    await cockpit.task("run", { command: "true" });
    await cockpit.killDaemon();
    writeFileSync(path, "garbage ".repeat(1000));
    renameSync(path, `${path}.damaged`);
  }

  await crashAndMoveAway();
  expect(await idsInAll()).toEqual([]);
  expect(existsSync(`${path}-wal.old`)).toBe(true);

  await crashAndMoveAway();
  copyFileSync(join(backup.path, "cockpit.db"), path);
  expect(await idsInAll()).toEqual([kept.taskId]);
  expect(await failedChecks(cockpit, "storage")).toEqual([]);
});

test("commits and checkpoints ask macOS to flush the drive's own cache", { tags: "quick" }, ({ cockpit }) => {
  const database = openDatabase(join(cockpit.work, "any.db"));
  const values = ["fullfsync", "checkpoint_fullfsync"].flatMap((name) => database.column(`PRAGMA ${name}`));
  database.close();
  expect(values).toEqual([1, 1]);
});
