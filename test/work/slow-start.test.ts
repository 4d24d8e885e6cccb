// A keeper's process is started during its task's first checkpoint.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { SUPERVISOR_MARK } from "../../src/helpers/environment.ts";
import { listProcesses } from "../../src/keeper/system/process-table.ts";
import { expect, test } from "../kit/index.ts";

test("a slow first checkpoint keeps no keeper waiting, and the task still starts after it", async ({ cockpit }) => {
  const directory = cockpit.repository();
  const [held, released] = ["held", "released"].map((name) => join(cockpit.work, name));
  cockpit.file("repo/.gitattributes", "slow filter=slow\n");
  cockpit.file("repo/slow", "Text\n");
  const filter = `touch ${held}; while [ ! -e ${released} ]; do sleep 0.05; done; cat`;
  cockpit.git(directory, "config", "filter.slow.clean", filter);
  cockpit.configure({ "timeouts.checkpointSeconds": 600 });

  const { taskId } = await cockpit.create("Hello", { directory });
  await vi.waitUntil(() => existsSync(held), { timeout: 30_000 });
  const { daemonPid } = cockpit;
  const keepers = () => listProcesses().filter((one) => one.parent === daemonPid && one.mark() === SUPERVISOR_MARK);
  await vi.waitUntil(() => keepers().length === 0, { timeout: 30_000 });
  expect(cockpit.standInLog()).toEqual([]);

  cockpit.file("released", "");
  expect(await cockpit.reportAfter(taskId, 0)).toMatchObject({ message: "echo: Hello" });
  expect(keepers().map(({ pid }) => pid)).toContain(cockpit.pidsOf(taskId).keeper);
});
