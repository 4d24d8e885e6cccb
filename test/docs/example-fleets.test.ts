// The Fleets in docs/examples, started by the command at the top of each, on real Claude Code.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { allowCockpit, statusesOf } from "../automation/kit.ts";
import { expect, test } from "../kit/index.ts";
import { repositoryRoot } from "../kit/machine.ts";
import { type } from "./manual.ts";
import { shopFor } from "./reader.ts";

function install(cockpit, name: string) {
  const yaml = readFileSync(join(repositoryRoot, "docs", "examples", `${name}.yaml`), "utf8");
  const repository = shopFor(cockpit, { [`.cockpit/fleets/${name}.yaml`]: yaml });
  const start = async () => JSON.parse(await type(cockpit, /^# +(cockpit .*)$/m.exec(yaml)![1], repository)).data.runId;
  return { repository, start };
}

const told = (model, words: string) => model.when(({ raw }) => raw.includes(words));

test("feature.yaml plans, builds in parallel, repairs until the tests pass, and asks", async ({ cockpit, model }) => {
  allowCockpit(cockpit);
  const { repository, start } = install(cockpit, "feature");
  told(model, "Split this goal")
    .runs(`cockpit fleet output '{"parts":["PART-api","PART-web, with a comma"]}'`)
    .thenSays("Planned.");
  for (const part of ["api", "web"]) told(model, `PART-${part}`).runs(`touch ${part}.txt`).thenSays("Built.");
  const fix = told(model, "fix what fails").says("Looks fine.").runs("touch built.txt").thenSays("Fixed.");
  told(model, "to the changelog").runs("touch CHANGELOG.md").thenSays("Written.");

  const runId = await start();
  const waiting = await cockpit.ok("fleet", "wait", runId);
  const [ask] = (await cockpit.ok("ask", "list")).asks;
  expect(ask?.summary, JSON.stringify(waiting.run)).toContain('The tests pass for "Add CSV export"');
  expect(fix.lastRequest.raw).toMatch(/The tests still fail.*built.txt: No such file/s);
  await cockpit.ok("ask", "answer", ask.id, { choice: "approve" });
  const { run } = await cockpit.ok("fleet", "wait", runId, { since: waiting.latestSeq });
  expect(run.status).toBe("completed");
  expect(cockpit.git(repository, "diff", "--name-only", "main", run.branch)).toBe(
    "CHANGELOG.md\napi.txt\nbuilt.txt\nweb.txt",
  );
});

test("review.yaml reviews a branch from each angle, weighs the findings and fixes them", async ({ cockpit, model }) => {
  const { repository, start } = install(cockpit, "review");
  cockpit.file("shop/cart.ts", "export {};\n");
  for (const args of [
    ["switch", "-c", "cart"],
    ["add", "."],
    ["commit", "-m", "Cart"],
  ])
    cockpit.git(repository, ...args);
  const reviews = told(model, "Review the changes since main");
  reviews.always(({ raw }) => ({ text: `Found in ${/since main for (\w+)/.exec(raw)![1]}` }));
  const verdict = told(model, "Check each of these").says("One holds.");
  const fix = told(model, "Fix these findings").says("Fixed.");

  const { run } = await cockpit.ok("fleet", "wait", await start());
  expect(Object.values(statusesOf(run))).toEqual(Array(4).fill("completed"));
  expect(reviews.lastRequest.raw).toContain("cart.ts | 1 +");
  expect(verdict.lastRequest.raw).toMatch(/Found in correctness.*Found in security.*Found in tests/);
  expect(fix.lastRequest.raw).toContain("One holds.");
});
