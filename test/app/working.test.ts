// A person's work, at both sizes, with real Claude Code.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, PNG } from "../kit/index.ts";
import {
  button,
  conversation,
  fromMenu,
  go,
  itemTexts,
  lacksChromium,
  messageBox,
  openTab,
  send,
  shows,
  sizes,
  tagsForSize,
  test,
} from "./kit.ts";

const claude = { agentType: "claude" };

describe.skipIf(lacksChromium).for(["desktop", "phone"] as const)("on a %s", (size) => {
  test("a task is created, streams, is approved and answered, takes a file, and shows its diff", {
    tags: tagsForSize(size),
  }, async ({ app, cockpit, model }) => {
    const repository = cockpit.repository();
    const page = await app.open("new", sizes[size]);
    const finish = model.saysHalf("First half, then the rest.");
    await page.getByLabel("Instruction").fill("Greet the reader");
    await page.getByLabel("Folder", { exact: true }).fill(repository);
    await button(page, "Start").click();
    await expect.poll(() => itemTexts(page)).toEqual(["Greet the reader", "First half, t"]);
    await shows(page, "Writing…");
    finish();
    await expect.poll(() => itemTexts(page)).toEqual(["Greet the reader", "First half, then the rest."]);

    model.runs("echo Welcome >> README.md").asks("Where to?", ["staging", "production"]);
    model.asks("When?", ["now", "later"]).thenSays("Deployed.");
    await page.locator("input[type=file]").setInputFiles({ name: "図 1.png", mimeType: "image/png", buffer: PNG });
    await send(page, "Do as in the picture");
    await shows(page.getByRole("region", { name: "Needs you" }), "echo Welcome >> README.md");
    expect(model.lastRequest.raw).toContain(PNG.toString("base64"));
    await button(conversation(page), "図 1.png").waitFor();
    expect(readFileSync(join(repository, "README.md"), "utf8")).toBe("Hello\n");
    await button(page, "Approve").click();

    await page.getByRole("radio", { name: "production" }).check();
    await button(page, "Answer").click();
    await shows(page.getByRole("region", { name: "Needs you" }), "When?");
    expect(JSON.stringify(model.lastRequest.body.messages.at(-1))).toMatch(/Where to\?[^a-z]+production/);
    await page.getByLabel("Your own answer").fill("at dawn");
    await button(page, "Answer").click();
    await shows(page, "Deployed.");
    expect(model.lastRequest.raw).toContain("at dawn");

    const changes = await openTab(page, "Changes");
    await expect.poll(() => changes.locator(".diff-code-insert").allInnerTexts()).toEqual(["Welcome"]);
  });

  test("a terminal beside the task is typed into", { tags: tagsForSize(size) }, async ({ app, cockpit, model }) => {
    model.says("Here.");
    const { taskId } = await cockpit.run("Hi", claude);
    const page = await app.open(`task/${taskId}`, sizes[size]);
    await button(await openTab(page, "Terminal"), "Open a terminal").click();
    await shows(page.locator(".xterm-rows"), "$");
    await page.locator(".terminal-screen").click();
    await page.keyboard.type("echo $((6 * 7))x | tee typed.txt\n");
    await shows(page.locator(".xterm-rows"), "42x");
    await expect.poll(() => existsSync(join(cockpit.work, "typed.txt"))).toBe(true);

    // The daemon answers a query, and the page must not answer it again.
    await page.keyboard.type("printf '\\e[6n'; read -sd R; echo asked$((1 + 1)); read -r line; echo \"[$line]\"\n");
    await shows(page.locator(".xterm-rows"), "asked2");
    await page.keyboard.type("alone\n");
    await shows(page.locator(".xterm-rows"), "[alone]");

    await page.reload();
    await shows(await openTab(page, "Terminal"), "42x");
    await button(page, "Close the terminal").click();
    await shows(page, "No terminal is open");
  });

  test("an Ask is answered in the inbox, and its result is read there", { tags: tagsForSize(size) }, async ({
    app,
    cockpit,
    model,
  }) => {
    cockpit.file("../user/.claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash(cockpit:*)"] } }));
    const page = await app.open("inbox", sizes[size]);
    model.runs('cockpit ask --summary "Which colour?" --choice Red --choice Blue').says("Asked.").says("Blue it is.");
    await cockpit.run("Paint it", claude);
    await page.getByRole("radio", { name: "Blue" }).check();
    await button(page, "Answer").click();
    await shows(page.getByRole("article", { name: "Paint it" }), "Blue it is.");
    expect(model.lastRequest.raw).toMatch(/cockpit\.ask\.resolved.*Blue/);
    await expect.poll(() => page.title()).toBe("(1) Cockpit");

    const other = await app.open("inbox", sizes[size]);
    await button(other, "Mark as read").click();
    await shows(page, "Nothing needs you");
  });

  test("deleting children shows the whole subtree first, and can be called off", { tags: tagsForSize(size) }, async ({
    app,
    cockpit,
    model,
  }) => {
    model.says("Parent.");
    const { taskId } = await cockpit.run("Lead", claude);
    const child = await cockpit.run("Child", { parentTaskId: taskId });
    const grandchild = await cockpit.run("Grandchild", { parentTaskId: child.taskId });
    for (const { id } of [child, grandchild]) await cockpit.task("complete", id);
    const names = async () => (await cockpit.task("list", { all: true })).map(({ name }) => name);
    const page = await app.open(`task/${taskId}`, sizes[size]);

    const dialog = await fromMenu(page, "Delete child tasks");
    await expect.poll(() => dialog.locator("li .clip").allInnerTexts()).toEqual(["Child", "Grandchild"]);
    await button(dialog, "Cancel").click();
    await dialog.waitFor({ state: "detached" });
    expect(await names()).toEqual(["Grandchild", "Child", "Lead"]);

    await button(await fromMenu(page, "Delete child tasks"), "Delete").click();
    await dialog.waitFor({ state: "detached" });
    expect(await names()).toEqual(["Lead"]);
    await shows(await openTab(page, "Children"), "No child tasks");
    await go(page, "tasks");
    await expect.poll(() => page.locator(".tree-row .clip").allInnerTexts()).toEqual(["Lead"]);
  });

  test("a clear shows in every window, and another keeps its draft and attachment", {
    tags: tagsForSize(size),
  }, async ({ app, cockpit, model }) => {
    model.says("Lychee noted.").says("Afresh.");
    const { taskId } = await cockpit.run("Remember lychee", claude);
    const [one, other] = [await app.open(`task/${taskId}`, sizes[size]), await app.open(`task/${taskId}`, sizes[size])];
    await shows(other, "Lychee noted.");
    await messageBox(other).fill("Half a thought");
    await other
      .locator("input[type=file]")
      .setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("x") });

    await button(await fromMenu(one, "Clear the conversation"), "Clear").click();
    for (const page of [one, other]) {
      await shows(page, "No messages");
      expect(await itemTexts(page)).toEqual([]);
    }
    await button(other, "Send").click();
    await expect
      .poll(() => itemTexts(one))
      .toEqual([expect.stringMatching(/^Half a thought\s+notes\.txt$/), "Afresh."]);
    expect(JSON.stringify(model.lastRequest.body.messages)).not.toMatch(/lychee/i);
  });
});
