// Tokens and cost equal what the scripted model served: 100 tokens in and 10 out for each request.
import { describe, expect, tagsForAgent, test } from "../kit/index.ts";

const delegating = {
  claude: ["Agent", { description: "Count", prompt: "COUNT-THE-SHEEP", subagent_type: "general-purpose" }],
  codex: ["spawn_agent", { task_name: "count", message: "COUNT-THE-SHEEP", fork_turns: "none" }, "collaboration"],
  copilot: ["task", { name: "count", description: "Count", prompt: "COUNT-THE-SHEEP", agent_type: "general-purpose" }],
};

describe.for(["claude", "codex", "copilot"])("%s", { timeout: 240_000 }, (agentType) => {
  test("counts each request once, across a park, a resume, a sub-agent, a daemon kill and a fork", {
    tags: tagsForAgent(agentType),
  }, async ({ cockpit, model }) => {
    cockpit.configure({ [`agents.${agentType}.enabled`]: true, "timeouts.startSeconds": 90 });
    const inner = model.when(({ raw }) => raw.includes("COUNT-THE-SHEEP") && !raw.includes("Begin here"));
    inner.always(() => ({ text: "88 sheep." }));
    model.always(() => ({ text: "Done." }));
    const { taskId } = await cockpit.run("Begin here", { agentType });
    const served = () => model.requests.length + inner.requests.length;
    const price = (await cockpit.task("get", taskId)).usage.costUsd;
    expect(price === null ? "none" : price > 0).toBe(agentType === "claude" || "none");
    const expectUsage = async (when: string, id = taskId, requests = served()) =>
      expect((await cockpit.task("get", id)).usage, when).toMatchObject({
        inputTokens: 100 * requests,
        outputTokens: 10 * requests,
        costUsd: price === null ? null : expect.closeTo(price * requests, 8),
      });
    await expectUsage("the first turn", taskId, 1);
    await cockpit.ask(taskId, "Second");
    await expectUsage("the second turn", taskId, 2);

    await cockpit.park(taskId);
    await cockpit.ask(taskId, "After the park");
    await expectUsage("a park");

    await cockpit.stop();
    await cockpit.task("resume", taskId);
    await cockpit.ask(taskId, "After the resume");
    await expectUsage("a resume");

    model.calls(...delegating[agentType]);
    await cockpit.approveUntilEnd(taskId, await cockpit.ask(taskId, "Delegate"));
    expect(inner.requests).not.toEqual([]);
    await expectUsage("a sub-agent");

    const held = model.holds();
    const { latestReportSeq } = await cockpit.task("send", taskId, { text: "Across a crash" });
    await held.reached;
    await cockpit.killDaemon();
    held.release("Survived.");
    await cockpit.reportAfter(taskId, latestReportSeq);
    await expectUsage("a daemon kill");

    const beforeFork = served();
    const fork = await cockpit.task("run", { forkFrom: taskId, instruction: "In the fork" });
    await expectUsage("the fork", fork.taskId, served() - beforeFork);
    await expectUsage("its source", taskId, beforeFork);
  });
});
