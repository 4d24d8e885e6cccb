// Twelve jobs are left for the night, with three places and two crashes of the daemon.
import { expect, steps, test } from "../kit/index.ts";
import { deferred } from "../kit/model.ts";

const BOUND = 3;

test("the bound holds, nothing deadlocks, and the digest tells each outcome", { timeout: 240_000 }, async ({
  cockpit,
  model,
}) => {
  cockpit.configure({ "limits.runningTurns": BOUND, "timeouts.stallSeconds": 3, defaultAgent: "stand-in" });
  const directory = cockpit.repository();

  // Each working turn asks the model once. Its answer is kept back until every place is taken, or no turn is left.
  const asking: (() => void)[] = [];
  let arrival = deferred();
  model.always(
    () =>
      new Promise((resolve) => {
        asking.push(() => resolve({ text: "Done." }));
        arrival.resolve();
      }),
  );
  const stall = model.when(({ body }) => body.event === "task.stalled" && body.task.name === "stalls").holds();
  await cockpit.ok("hooks", "add", { event: "task.stalled", run: `curl -s ${model.url}/v1/messages --data-binary @-` });

  const works = (file: string) => steps({ model: true }, { write: [file, "Work\n"] });
  const child = (name: string) =>
    `cockpit task create --name ${name} --instruction '${steps({ model: true })}' | grep -o '"taskId":"[^"]*' | cut -d'"' -f4`;
  const directs = `for id in $(${child("child-1")}) $(${child("child-2")}); do cockpit task wait $id --since 0 >/dev/null; done`;
  const jobs = {
    stalls: [steps({ hang: true })],
    approval: [steps({ ask: "make deploy" })],
    parent: [steps({ shell: directs }, { say: "Both are done." })],
    budget: [works("big.txt"), { maxTokens: 5 }],
    "gave-up": [works("wrong.txt"), { verify: "test -e right.txt", verifyAttempts: 0 }],
    verified: [works("right.txt"), { verify: "test -e right.txt" }],
    ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((number) => [`plain-${number}`, [works(`${number}.txt`)]])),
  };
  const ids: Record<string, string> = {};
  for (const [name, [instruction, flags]] of Object.entries(jobs))
    ids[name] = (await cockpit.create(instruction, { name, directory, worktree: true, ...flags })).taskId;

  // The silent job keeps one place all night, and the parent and the approval none.
  const free = BOUND - 1;
  for (let left = 11; left > 0; left--) {
    while (asking.length < Math.min(free, left)) {
      arrival = deferred();
      await arrival.promise;
    }
    if (left === 9 || left === 4) await cockpit.killDaemon();
    const working = (await cockpit.task("list")).filter(
      ({ name, status, queuePosition }) => name !== "parent" && status === "running" && queuePosition === null,
    );
    expect(asking.length).toBe(Math.min(free, left));
    if (left > free) expect(working).toHaveLength(BOUND);
    asking.shift()!();
  }
  await stall.reached;
  stall.release("");
  const ended = Object.keys(jobs).filter((name) => name !== "stalls");
  for (const name of ended) await cockpit.reportAfter(ids[name], 0);
  await cockpit.task("land", ids.verified);

  const { needsPerson, tasks, totals } = await cockpit.ok("digest");
  expect(Object.fromEntries(tasks.map(({ name, outcome }) => [name, outcome]))).toEqual({
    ...Object.fromEntries([...ended, "child-1", "child-2"].map((name) => [name, "ended"])),
    stalls: "stalled",
    approval: "approval",
    budget: "budget",
    "gave-up": "verification_failed",
    verified: "landed",
  });
  expect(needsPerson.map(({ name }) => name)).toEqual(["stalls", "approval", "budget", "gave-up"]);
  expect(tasks.find(({ name }) => name === "parent").answer).toBe("Both are done.");
  expect(tasks.find(({ name }) => name === "budget")).toMatchObject({ changes: { files: 1 }, landed: false });
  expect(totals).toMatchObject([{ agentType: "stand-in", tasks: 14, tokens: 120 }]);
  expect(cockpit.prompts()).toHaveLength(14);
  expect(cockpit.loggedErrors).toEqual([]);
});
