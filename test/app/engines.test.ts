/** @module-tag slow */
// The main flows in Firefox and in WebKit, at both sizes, with real Claude Code.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, lacks, test } from "../kit/index.ts";
import { Workbench } from "./engines/engine.ts";
import { startFirefox } from "./engines/firefox.ts";
import { type Target, Visitor } from "./engines/visitor.ts";
import { startWebKit } from "./engines/webkit.ts";
import { prepareForApp, sizes } from "./kit.ts";

const engines = [
  { name: "Firefox", start: startFirefox, programs: ["firefox-esr"], device: "Firefox, Linux" },
  { name: "WebKit", start: startWebKit, programs: ["WebKitWebDriver", "Xvfb"], device: "Safari, Linux" },
];

const button = (name: Target[1]): Target => ["button", name];
const conversation: Target = ["region", "Conversation"];
const needsYou: Target = ["region", "Needs you"];
const changes: Target = ["tabpanel", /^Changes/];
const folder: Target = ["combobox", "Folder"];
const message: Target = ["textbox", "Message"];
const dialog: Target = ["dialog", /./];

describe.for(engines)("in $name", ({ name, start, programs, device }) => {
  test.skipIf(programs.some(lacks)).for(["desktop", "phone"] as const)(
    "on a %s, a person signs in, starts a task, approves, answers, sends, reviews, comments and lands",
    { timeout: 300_000 },
    async (size, { cockpit, model, onTestFinished }) => {
      prepareForApp(cockpit);
      const repository = cockpit.repository();
      const bench = new Workbench();
      onTestFinished(() => bench.end());
      const engine = await start(bench, sizes[size]);
      const visitor = new Visitor(engine, `${name.toLowerCase()}-${size}`);
      onTestFinished(({ task }) => (task.result?.state === "fail" ? visitor.picture("failure") : undefined));

      await visitor.open((await cockpit.ok("web")).url);
      await visitor.sees("Nothing needs you");
      expect(await engine.evaluate("({ width: innerWidth, height: innerHeight })")).toEqual(sizes[size].viewport);
      expect((await cockpit.ok("web", "devices")).devices).toMatchObject([{ name: device }]);
      await visitor.looksAt("inbox");

      model.runs("echo Welcome >> README.md").asks("Where to?", ["staging", "production"]).thenSays("**Greeted.**");
      await visitor.press(["link", "New task"]);
      await visitor.type("Greet the reader", ["textbox", "Instruction"]);
      await visitor.type(repository, folder);
      await visitor.press(["checkbox", /worktree/]);
      await visitor.looksAt("new-task");
      expect(await visitor.property("offsetHeight", ["combobox", "Agent"])).toBe(
        await visitor.property("offsetHeight", folder),
      );
      await visitor.press(button("Start"));

      await visitor.sees("echo Welcome >> README.md", needsYou);
      await visitor.looksAt("approval");
      await visitor.press(button("Approve"));
      await visitor.press(["radio", /^production/]);
      await visitor.looksAt("question");
      await visitor.press(button("Answer"));
      await visitor.sees("Greeted.", conversation);
      expect(JSON.stringify(model.lastRequest.body.messages.at(-1))).toMatch(/Where to\?[^a-z]+production/);

      model.says("One line was added.");
      await visitor.type("What changed? Say it in one line, as I read this on a small screen.", message);
      await visitor.looksAt("message");
      expect(await visitor.property("scrollHeight", message)).toBe(await visitor.property("clientHeight", message));
      await visitor.press(button("Send"));
      await visitor.sees("One line was added.", conversation);
      expect(model.lastRequest.raw).toContain("What changed?");

      // By now the service worker serves the page.
      await engine.evaluate("navigator.serviceWorker.ready.then(() => {})");
      await visitor.looksAt("result");
      await visitor.open(await engine.evaluate("location.href"));
      expect(await engine.evaluate("navigator.serviceWorker.controller !== null")).toBe(true);

      if (size === "phone") await visitor.press(button("Side panel"));
      await visitor.press(["tab", /^Changes/]);
      await visitor.sees("Welcome", changes);
      await visitor.press(changes, button("Comment on line 2"));
      await visitor.type("Is this warm enough?", changes, ["textbox", "Comment"]);
      await visitor.looksAt("comment");
      await visitor.press(button("Add the comment"));
      model.says("It is warm enough.");
      await visitor.press(button("Send to the agent"));
      await visitor.press(dialog, button("Send"));
      await visitor.sees("It is warm enough.", conversation);
      expect(model.lastRequest.raw).toMatch(/README\.md, line 2:.{0,30}Welcome.{0,30}Is this warm enough\?/);

      await visitor.press(button("Land"));
      await visitor.sees("Greet the reader", dialog);
      await visitor.looksAt("landing");
      await visitor.press(dialog, button("Land"));
      await visitor.sees("Landed on main");
      await visitor.looksAt("landed");
      expect(readFileSync(join(repository, "README.md"), "utf8")).toBe("Hello\nWelcome\n");
    },
  );
});
