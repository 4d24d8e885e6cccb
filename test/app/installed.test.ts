// The app as an installed one: its manifest, opening while Cockpit is away, and notifications.
import { createECDH, randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import ece from "http_ece";
import type { Page, Worker } from "playwright-core";
import { describe, expect, lacks, steps } from "../kit/index.ts";
import { lacksChromium, shows, sizes, test } from "./kit.ts";
import { serveTls } from "./tls.ts";

/** Stands for a browser maker's push service, and holds the browser's key. */
async function startPushService(folder: string) {
  const [privateKey, auth] = [createECDH("prime256v1"), randomBytes(16).toString("base64url")];
  const keys = { p256dh: privateKey.generateKeys("base64url"), auth };
  const service = { status: 201, pushes: [] as { authorization?: string; text: string }[] };
  const { port, certificateFile } = await serveTls(folder, "IP:127.0.0.1", async (request, response) => {
    const text = String(ece.decrypt(await buffer(request), { version: "aes128gcm", privateKey, authSecret: auth }));
    service.pushes.push({ authorization: request.headers.authorization, text });
    response.writeHead(service.status).end();
  });
  return { service, certificateFile, subscription: { endpoint: `https://127.0.0.1:${port}/push`, keys } };
}

/** Notes each notification that the browser has taken. Asking the browser instead can lose one that is just being shown. */
async function watchNotifications(scope: Page | Worker) {
  await scope.evaluate(`{
    const { prototype } = ServiceWorkerRegistration, show = prototype.showNotification;
    self.shown = [];
    prototype.showNotification = async function (title, options) {
      await show.call(this, title, options);
      shown.push({ title, body: options.body, data: options.data });
    };
    undefined;
  }`);
  return () => scope.evaluate("shown");
}

const notifying = { ...sizes.desktop, permissions: ["notifications"] };

describe.skipIf(lacksChromium)("the installed app", () => {
  test("has a sound manifest, and opens while Cockpit is away", async ({ app, cockpit }) => {
    const page = await app.open();
    await page.evaluate("navigator.serviceWorker.ready");
    const tools = await page.context().newCDPSession(page);
    const { installabilityErrors } = await tools.send("Page.getInstallabilityErrors");
    // A test's profile is a private one, in which nothing is installed.
    expect(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito")).toEqual([]);
    expect((await tools.send("Page.getAppManifest")).errors).toEqual([]);

    await cockpit.stop();
    await page.reload();
    await shows(page.getByRole("alert"), "cockpit daemon start");
    await cockpit.run("Back again");
    await shows(page, "echo: Back again");
  });

  test.skipIf(lacks("openssl"))("is pushed what needs a person while it is closed", async ({ app, cockpit }) => {
    const { service, certificateFile, subscription } = await startPushService(cockpit.work);
    await cockpit.with({ env: { NODE_EXTRA_CA_CERTS: certificateFile } }).ok("daemon", "start");
    const page = await app.open("settings", { ...notifying, locale: "ja" });
    await page.evaluate((made) => {
      PushManager.prototype.subscribe = async () => ({ toJSON: () => made }) as never;
    }, subscription);
    await page.getByLabel("タスクに対応が必要なとき通知する").click();
    const getsPush = async () => (await cockpit.ok("web", "devices")).devices[0].getsPush;
    await expect.poll(getsPush).toBe(true);
    const { origin } = new URL(page.url());
    await page.goto("about:blank");

    const { taskId } = await cockpit.run(steps({ ask: "make" }), { name: "Build" });
    await cockpit.run("A child's result is its parent's", { parentTaskId: taskId });
    await expect.poll(() => service.pushes.length).toBe(1);
    await cockpit.as(taskId).ok("ask", { summary: "Ship it?" });
    await expect
      .poll(() => service.pushes.map(({ text }) => JSON.parse(text)))
      .toMatchObject([
        { kind: "approval", title: "Build", route: `task/${taskId}` },
        { kind: "ask", title: "Ship it?", route: "inbox" },
      ]);
    expect(service.pushes[0].authorization).toMatch(/^vapid t=.+, k=.+/);

    const tools = await page.context().newCDPSession(page);
    const registered = new Promise<string>((resolve) =>
      tools.on(
        "ServiceWorker.workerRegistrationUpdated",
        ({ registrations }) => registrations[0] && resolve(registrations[0].registrationId),
      ),
    );
    await tools.send("ServiceWorker.enable");
    const shown = await watchNotifications(page.context().serviceWorkers()[0]);
    await tools.send("ServiceWorker.deliverPushMessage", {
      origin,
      registrationId: await registered,
      data: service.pushes[0].text,
    });
    await expect.poll(shown).toEqual([{ title: "Build", body: "承認待ち", data: `#task/${taskId}` }]);

    service.status = 410;
    await cockpit.ok("display", { text: "Anyone there?" });
    await expect.poll(getsPush).toBe(false);
  });

  test("with no push service, an open window notifies by itself", async ({ app, cockpit }) => {
    const page = await app.open("settings", notifying);
    await page.evaluate(() => {
      PushManager.prototype.subscribe = () => Promise.reject(new Error("No push service"));
      // The driver keeps every page focused.
      document.hasFocus = () => false;
    });
    const shown = await watchNotifications(page);
    await page.getByLabel("Notify me").click();
    await shows(page, "only while the app is open");
    await cockpit.task("run", { agentType: "terminal" });
    const { taskId } = await cockpit.run("Done soon");
    await expect.poll(shown).toEqual([{ title: "Done soon", body: "New result", data: `#task/${taskId}` }]);

    await cockpit.ok("settings", "set", "timeouts.stallSeconds", "0.2");
    await cockpit.run("Thrifty", { maxTokens: 5 });
    await cockpit.create(steps({ hang: true }), { name: "Silent" });
    const bodiesOf = async (name: string) =>
      (await shown()).filter(({ title }) => title === name).map(({ body }) => body);
    await expect.poll(() => bodiesOf("Silent")).toEqual(["Stalled"]);
    expect((await bodiesOf("Thrifty")).at(-1)).toBe("Budget spent");
  });
});
