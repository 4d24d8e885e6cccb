// The buttons that change a task's course, with real Claude Code and Codex.
import { expect } from "../kit/index.ts";
import { button, conversation, fromMenu, itemTexts, lacksChromium, messageBox, send, shows, test } from "./kit.ts";

test.skipIf(lacksChromium)(
  "a task is steered, given a goal, and handed to another agent",
  async ({ app, cockpit, model }) => {
    const slow = model.holds();
    const { taskId } = await cockpit.create("Go north", { agentType: "claude" });
    const page = await app.open(`task/${taskId}`);
    await slow.reached;
    model.says("Changed course.");
    await messageBox(page).fill("No, south");
    await button(page, "Steer").click();
    await shows(conversation(page), "No, south");
    // The agent answers this after it has read the message.
    await cockpit.task("reconnect", taskId);
    slow.release("Going north.");
    const steered = await cockpit.reportAfter(taskId, 0);
    expect([steered.message, steered.messageIds.length]).toEqual(["Changed course.", 2]);
    await shows(conversation(page), "Changed course.");
    expect([await messageBox(page).inputValue(), await button(page, "Steer").count()]).toEqual(["", 0]);

    model.says("Halfway.").says('{"ok":false,"reason":"half"}').says("At the pole.").says('{"ok":true}');
    const goal = await fromMenu(page, "Start a goal");
    await goal.getByLabel("Work until this is true").fill("We are at the pole");
    await button(goal, "Start").click();
    expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({ stopReason: "turn_ended", message: "At the pole." });
    expect(model.lastRequest.raw).toContain("We are at the pole");
    await expect
      .poll(() => itemTexts(page))
      .toEqual(expect.arrayContaining([expect.stringContaining("We are at the pole"), "Halfway.", "At the pole."]));

    const change = await fromMenu(page, "Change agent");
    await change.getByLabel("Agent", { exact: true }).selectOption({ label: "Codex" });
    await button(change, "Save").click();
    await change.waitFor({ state: "detached" });
    model.says("Codex walks back.");
    await send(page, "Now go home");
    await shows(conversation(page), "Codex walks back.");
    await shows(page.getByRole("main").locator("header"), /^Codex/);
    expect(JSON.stringify(model.lastRequest.body.input)).toMatch(/No, south.*At the pole\..*Now go home/);

    // Enter queues, although Steer is the form's first button.
    const again = model.holds();
    await send(page, "Go west");
    await again.reached;
    await messageBox(page).fill("Then rest");
    await messageBox(page).press("Enter");
    await shows(page.getByRole("region", { name: "Queue" }), "Then rest");
  },
);
