import { join } from "node:path";
import { startFleet } from "../automation/kit.ts";
import { shopWith } from "../finishing/kit.ts";
import { describe, expect } from "../kit/index.ts";
import { writeFile } from "../kit/machine.ts";
import { shell } from "../work/kit.ts";
import { isInView } from "./in-view.ts";
import { button, lacksChromium, picture, shows, sizes, test } from "./kit.ts";

const fleet = (more: object) => JSON.stringify({ version: 1, ...more });

describe.skipIf(lacksChromium)("a Fleet run", () => {
  test("that did not land is in the inbox and the list, with the reason", async ({ app, cockpit: plain }) => {
    const { cockpit, repository } = shopWith(plain, { verify: "exit 7" });
    const runId = await startFleet(cockpit, { work: { prompt: shell("touch a") } }, {}, { directory: repository });
    await cockpit.ok("fleet", "wait", runId);
    const page = await app.open("inbox");
    await shows(page, "Nothing needs you");
    await cockpit.ok("fleet", "land", runId);
    await shows(page.getByRole("article"), "exit 7");
    await button(page, "Mark as read").click();
    await shows(page, "Nothing needs you");
    await page.getByRole("link", { name: "Fleet" }).first().click();
    await shows(page.getByRole("main"), "Did not land");
  });

  test("takes its arguments in fields, shows its gate, looks rejected, and is approved with a comment", async ({
    app,
    cockpit,
  }) => {
    const command = { type: "gate", gate: "command", run: "true" };
    const chain = Array.from({ length: 8 }, (_, n) => [`step${n}`, { ...command, needs: n ? [`step${n - 1}`] : [] }]);
    const definition = {
      args: { version: { required: true, description: "What to call it" }, stage: { default: "staging" } },
      nodes: {
        ...Object.fromEntries(chain),
        review: { type: "gate", gate: "human", needs: ["step7"], ask: "Ship {{args.version}} to {{args.stage}}?" },
        ship: { ...command, needs: ["review"] },
      },
    };
    writeFile(join(cockpit.home, "fleets/release.yaml"), fleet(definition));
    const page = await app.open("fleet", sizes.phone);
    await button(page, "Start").click();
    const dialog = page.getByRole("dialog");
    await shows(dialog, "What to call it");
    await dialog.getByLabel("Folder", { exact: true }).fill(cockpit.work);
    await dialog.getByLabel("version").fill("2=4");
    await picture(page, "fleet-arguments");
    await button(dialog, "Start").click();
    await shows(page, "Ship 2=4 to staging?");
    const gate = page.locator(".graph").getByRole("button", { name: /review/ });
    await expect.poll(() => isInView(gate)).toBe(true);
    await picture(page, "fleet-gate");
    const runId = page.url().split("/").at(-1)!;
    const run = async () => (await cockpit.ok("fleet", "status", runId)).run;

    const [ask] = (await cockpit.ok("ask", "list")).asks;
    expect((await cockpit.ok("ask", "answer", ask.id, { input: "approve, I think" })).warning).toContain("reject");
    await page.getByRole("status").getByText("Rejected").waitFor();
    expect(await run()).toMatchObject({ status: "completed", rejectedGate: "review" });
    await shows(page.getByRole("region", { name: "History" }), /review rejected/i);
    await picture(page, "fleet-rejected");
    await button(page, "Try again").click();

    await page.getByLabel("A comment, if you like").fill("Looks good");
    await button(page, "Answer").click();
    await page.getByRole("radio").first().check();
    await button(page, "Answer").click();
    await page.getByRole("status").getByText("Completed").waitFor();
    expect((await run()).rejectedGate).toBeUndefined();
    const { results } = await cockpit.ok("fleet", "show", runId);
    expect(results.review).toMatchObject({ report: "approve\nLooks good", output: { approved: true } });
  });

  test("shows what a failed node submitted and changed, and says what Try again will do", async ({
    app,
    cockpit,
    model,
  }) => {
    const directory = cockpit.repository();
    model.runs(`touch half.txt; cockpit fleet output '{"ok":false,"why":"No licence"}'`).thenSays("I could not.");
    const definition = {
      nodes: {
        fix: {
          agent: "claude",
          prompt: "Fix it",
          output_contract: {
            type: "object",
            properties: { ok: { type: "boolean" }, why: { type: "string" } },
            required: ["ok"],
          },
          success_output: "ok",
        },
        items: { agent: "stand-in", needs: ["fix"], foreach: "a, b, c", prompt: "{{item}}" },
        review: { type: "gate", gate: "human", ask: "Go on?" },
      },
    };
    const { runId } = await cockpit.ok("fleet", "run", cockpit.file("fix.yaml", fleet(definition)), { directory });
    const page = await app.open(`fleet/${runId}`);
    await page.locator(".graph").getByRole("button", { name: /fix/ }).click();
    await button(page, "Approve").click();
    const detail = page.getByRole("region", { name: "fix" });
    await shows(detail, "No licence");
    await shows(detail, "half.txt");
    await button(detail, "Try again").waitFor();
    await picture(page, "fleet-failed");

    await cockpit.ok("fleet", "pause", runId);
    await button(detail, "Try again, and go on with the run").waitFor();
    await cockpit.ok("ask", "close", (await cockpit.ok("ask", "list")).asks[0].id);
    await detail.getByRole("link", { name: "Open its task" }).click();
    await button(page, "Try again when the run resumes").waitFor();
    await picture(page, "fleet-failed-task");
    await button(page, "Try again when the run resumes").click();
    await expect
      .poll(async () => (await cockpit.ok("fleet", "status", runId)).run)
      .toMatchObject({ status: "paused", nodes: [{ status: "pending" }, {}, { status: "interrupted" }] });
  });
});
