// A real click, as a browser lets only that focus or open a window. Without a desktop, Chromium draws notifications itself.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { chromium } from "playwright-core";
import { vi } from "vitest";
import { expect, lacks, test } from "../kit/index.ts";
import { SCREEN, Workbench } from "./engines/engine.ts";
import { chromiumOptions, conversation, go, lacksChromium, prepareForApp, shows } from "./kit.ts";

test.skipIf(lacksChromium || ["Xvfb", "xdotool"].some(lacks))(
  "a click on a notification shows its task, in the open window or else in a new one",
  async ({ cockpit, onTestFinished }) => {
    prepareForApp(cockpit);
    const bench = new Workbench();
    onTestFinished(() => bench.end());
    const env = await bench.desktop();
    // A worker cannot open a window in a private profile.
    const device = await chromium.launchPersistentContext(join(bench.home, "profile"), {
      ...chromiumOptions(),
      headless: false,
      env,
      locale: "en-US",
      permissions: ["notifications"],
    });
    bench.atEnd(() => device.close());
    await device.addInitScript(() => {
      PushManager.prototype.subscribe = () => Promise.reject(new Error("No push service"));
      // The driver keeps every page focused.
      document.hasFocus = () => false;
    });
    const [page] = device.pages();
    await page.goto((await cockpit.ok("web")).url);
    await page.waitForURL(/#inbox$/);
    await go(page, "settings");
    await page.getByLabel("Notify me").click();
    await shows(page, "only while the app is open");

    const xdotool = async (...args: string[]) => (await promisify(execFile)("xdotool", args, { env })).stdout;
    const windows = async () => (await xdotool("search", "--onlyvisible", "--name", "")).trim().split("\n");
    // Xdotool fails if any window closes while it goes through them, so no single look can be relied on.
    const eventually = <Result>(look: () => Promise<Result>) => vi.waitFor(look, { timeout: 30_000 });
    const others = await eventually(windows);
    const popups = async () => (await windows()).filter((id) => !others.includes(id));
    async function notifyOf(instruction: string) {
      await expect.poll(popups).toHaveLength(0);
      const { taskId } = await cockpit.run(instruction);
      const popup = await eventually(async () => {
        const ids = await popups();
        expect(ids).toHaveLength(1);
        // It slides in from beyond the screen's edge.
        const [, x, width] = /X=(\d+).*WIDTH=(\d+)/s.exec(await xdotool("getwindowgeometry", "--shell", ids[0]))!;
        expect(Number(x) + Number(width)).toBeLessThan(SCREEN.width);
        return ids[0];
      });
      return { taskId, click: () => xdotool("mousemove", "--window", popup, "150", "45", "click", "1") };
    }

    // After a forced reload the worker does not control the window, which is the app's all the same.
    const tools = await device.newCDPSession(page);
    await Promise.all([page.waitForEvent("load"), tools.send("Page.reload", { ignoreCache: true })]);
    await shows(page, "Chrome, Linux");
    const first = await notifyOf("First");
    await first.click();
    await shows(conversation(page), "echo: First");
    expect(device.pages()).toHaveLength(1);

    await go(page, "settings");
    const second = await notifyOf("Second");
    await device.newPage();
    await page.close();
    const [worker] = device.serviceWorkers();
    const countWindows = "clients.matchAll({ includeUncontrolled: true }).then((all) => all.length)";
    await expect.poll(() => worker.evaluate(countWindows)).toBe(0);
    const [opened] = await Promise.all([device.waitForEvent("page"), second.click()]);
    await shows(conversation(opened), "echo: Second");
    expect(new URL(opened.url()).hash).toBe(`#task/${second.taskId}`);
  },
);
