import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../kit/index.ts";

test("a daemon that has run a task holds none of the large libraries", { tags: "quick" }, async ({ cockpit }) => {
  const list = join(cockpit.work, "loaded");
  const listAtExit = `process.on("exit", () => require("node:fs").writeFileSync("${list}", Object.keys(require.cache).join()));`;
  const watched = cockpit.rebuilt(["daemon.cjs"], (starter) => starter + listAtExit);
  await watched.run("Hi");
  await watched.stop();
  const loaded = readFileSync(list, "utf8");
  expect(loaded).toContain("/@photostructure/sqlite/");
  expect(loaded).not.toMatch(/node_modules\/(yaml|ajv|file-type|@xterm|playwright-core|undici|web-push|ws)\//);
});
