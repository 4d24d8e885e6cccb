import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, steps, test } from "../kit/index.ts";
import { repositoryRoot } from "../kit/machine.ts";

test("the packed tarball installs a working cockpit without running any build step", { timeout: 300_000 }, async ({
  cockpit,
}) => {
  const npm = (cwd, ...args) =>
    execFileSync("npm", [...args, "--ignore-scripts"], { cwd, encoding: "utf8" })
      .trim()
      .split("\n")
      .at(-1)!;
  const tarball = npm(repositoryRoot, "pack", "--pack-destination", cockpit.work);
  npm(cockpit.work, "install", "--global", "--prefer-offline", "--prefix", "installed", `./${tarball}`);
  const installed = cockpit.with({ program: join(cockpit.work, "installed/bin/cockpit") });
  expect((await installed.task("run", { command: "test -t 1 && echo works" })).report.message).toBe("works");
});

test("a newer CLI replaces the daemon in the middle of a turn, and an older one never does", async ({
  cockpit,
  model,
}) => {
  const folder = join(cockpit.work, "newer");
  cpSync(join(repositoryRoot, "dist"), folder, { recursive: true });
  symlinkSync(join(repositoryRoot, "node_modules"), join(folder, "node_modules"));
  for (const path of ["cockpit.cjs", "daemon.cjs"].map((name) => join(folder, name))) {
    writeFileSync(path, readFileSync(path, "utf8").replace(/builtAt:\s*\d[\de]*/, "builtAt:9e12"));
  }
  const slow = model.holds();
  const running = cockpit.run(steps({ model: 1 }));
  await slow.reached;
  const oldPid = cockpit.daemonPid;
  const newer = cockpit.with({ program: join(folder, "cockpit.cjs") });
  expect(await newer.task("list")).toMatchObject([{ status: "running" }]);
  const newPid = cockpit.daemonPid;
  slow.release("Finished.");
  expect((await running).report.message).toBe("Finished.");
  expect([newPid === oldPid, cockpit.daemonPid]).toEqual([false, newPid]);
});
