import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { expect, test } from "../kit/index.ts";
import { repositoryRoot } from "../kit/machine.ts";

const programs = ["cockpit", "daemon", "keeper"];

function partsOf(folder: string, program: string) {
  const bytes = readFileSync(join(folder, `${program}.code`));
  const end = bytes.indexOf(0);
  return { source: bytes.toString("utf8", 0, end), cachedData: bytes.subarray(end + 1) };
}

test.for(programs)("the Node that built %s accepts its compiled form", (program) => {
  const { source, cachedData } = partsOf(join(repositoryRoot, "dist"), program);
  expect(new Script(source, { cachedData }).cachedDataRejected).toBe(false);
});

test("a build from another kind of system runs from its source", async ({ cockpit }) => {
  const folder = join(cockpit.work, "foreign");
  cpSync(join(repositoryRoot, "dist"), folder, { recursive: true });
  symlinkSync(join(repositoryRoot, "node_modules"), join(folder, "node_modules"));
  for (const program of programs) {
    const starter = join(folder, `${program}.cjs`);
    writeFileSync(starter, readFileSync(starter, "utf8").replace(`"${process.platform},`, '"another,'));
    // The header stays, so V8 would take it and crash.
    const { source, cachedData } = partsOf(folder, program);
    writeFileSync(
      join(folder, `${program}.code`),
      Buffer.concat([Buffer.from(`${source}\0`), cachedData.fill(255, 64)]),
    );
  }
  const foreign = cockpit.with({ program: join(folder, "cockpit.cjs") });
  expect((await foreign.task("run", { command: "echo works" })).report.message).toBe("works");
});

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
