// Rule 4: a pass belongs to the files that passed.
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "../../kit/index.ts";
import { writeFile } from "../../kit/machine.ts";
import type { Story } from "./story.ts";

/** Has the command itself change a file in its next runs, as a formatter does. */
export function disturbRuns(story: Story, runs: number) {
  for (let run = 0; run < runs; run++)
    writeFile(join(story.shop.notes, `during-${run}`), `echo ${story.dice.line("meddler")} >> checked`);
  if (runs > 0) story.told.push(`# The next ${runs} of the verification's runs append to the file "checked"`);
}

/** Changes a file while the verification that `start` begins waits for that. */
export async function disturbFromOutside<Answer>(story: Story, start: () => Promise<Answer>) {
  const [waiting, open] = ["during-waits", "during-ends"].map((name) => join(story.shop.root, name));
  writeFile(join(story.shop.notes, "during-0"), `: > '${waiting}'; until test -e '${open}'; do sleep 0.01; done`);
  story.told.push('# Someone appends to the file "checked" during the next verification');
  const answer = start();
  await expect.poll(() => existsSync(waiting)).toBe(true);
  appendFileSync(join(story.task.directory, "checked"), `${story.dice.line("meddler")}\n`);
  writeFile(open, "");
  return answer.finally(() => {
    for (const path of [waiting, open]) rmSync(path);
  });
}

/** How the runs since the last call went, by the command's own log. The last one ran on the present files. */
export function takeRuns(story: Story) {
  const { notes } = story.shop;
  const runs = readFileSync(join(notes, "runs"), "utf8").split("\n").filter(Boolean);
  for (const name of readdirSync(notes)) rmSync(join(notes, name));
  writeFile(join(notes, "runs"), "");
  if (runs.at(-1) === "passed") story.passedTrees.add(story.judge.treeOf(story.now.own));
  return runs;
}

export const wasDisturbed = (runs: string[]) => runs.some((run) => run.endsWith("disturbed"));

/** Wherever Cockpit says `passed`, the command has passed on exactly the present files, and left them alone. */
export function checkPass(story: Story, verification) {
  if (verification?.status !== "passed" || story.unsettled.has("lib")) return;
  const tree = story.judge.treeOf(story.now.own);
  expect(story.passedTrees.has(tree), "the files that are said to have passed did").toBe(true);
  story.count("pass checked");
}

export function checkReport(story: Story, runs: string[], { verification }) {
  checkPass(story, verification);
  if (runs.length === 0) return;
  const allowed = { passed: ["passed"], failed: ["failed"], "passed disturbed": ["stale"] }[runs.at(-1)!];
  expect(allowed ?? ["failed", "stale"], `the result after runs that ${runs}`).toContain(verification?.status);
  story.count(`verification: ${verification.status}`);
}
