// Firefox speaks WebDriver BiDi by itself, so it needs no driver program.
import { once } from "node:events";
import { join } from "node:path";
import { WebSocket } from "ws";
import { writeFile } from "../../kit/machine.ts";
import type { Device, Engine, Workbench } from "./engine.ts";

const QUIET = {
  // No name is looked up, so nothing but 127.0.0.1 can be reached, whatever the settings below have missed.
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "app.normandy.enabled": false,
  "app.update.disabledForTesting": true,
  "browser.newtabpage.enabled": false,
  "browser.region.network.url": "",
  "browser.safebrowsing.downloads.enabled": false,
  "browser.safebrowsing.malware.enabled": false,
  "browser.safebrowsing.phishing.enabled": false,
  "browser.safebrowsing.update.enabled": false,
  "browser.search.update": false,
  "browser.topsites.contile.enabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "datareporting.usage.uploadEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.getAddons.cache.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "extensions.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "toolkit.telemetry.enabled": false,
};

const [COARSE, FINE_AND_HOVERING] = [1, 6];

async function connect(address: string, bench: Workbench) {
  const socket = new WebSocket(`${address}/session`);
  await once(socket, "open");
  bench.atEnd(() => socket.terminate());
  socket.on("message", (data) => {
    const message = JSON.parse(String(data));
    socket.emit(`reply ${message.id}`, message);
  });
  let lastId = 0;
  return async (method: string, params: object) => {
    socket.send(JSON.stringify({ id: ++lastId, method, params }));
    const [{ error, message, result }] = await once(socket, `reply ${lastId}`);
    if (error) throw new Error(`${method}: ${error}: ${message}`);
    return result;
  };
}

export async function startFirefox(bench: Workbench, { viewport, hasTouch }: Device): Promise<Engine> {
  const profile = join(bench.home, "profile");
  const pointer = hasTouch ? COARSE : FINE_AND_HOVERING;
  const settings = { ...QUIET, "ui.primaryPointerCapabilities": pointer, "ui.allPointerCapabilities": pointer };
  const lines = Object.entries(settings).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`);
  writeFile(join(profile, "user.js"), lines.join(""));
  const firefox = bench.start(
    "firefox-esr",
    ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "about:blank"],
    // Without the first, a release ignores `services.settings.server`.
    { MOZ_REMOTE_SETTINGS_DEVTOOLS: "1", MOZ_CRASHREPORTER_DISABLE: "1" },
  );
  const call = await connect(await firefox.prints(/BiDi listening on (\S+)\n/), bench);
  await call("session.new", { capabilities: {} });
  const [{ context }] = (await call("browsingContext.getTree", {})).contexts;
  await call("browsingContext.setViewport", { context, viewport });
  return {
    pointerType: hasTouch ? "touch" : "mouse",
    open: (url) => call("browsingContext.navigate", { context, url, wait: "complete" }),
    async evaluate(source) {
      const expression = `(async () => JSON.stringify((await (${source})) ?? null))()`;
      const answer = await call("script.evaluate", { expression, target: { context }, awaitPromise: true });
      if (answer.exceptionDetails) throw new Error(answer.exceptionDetails.text);
      return JSON.parse(answer.result.value);
    },
    perform: (source) => call("input.performActions", { context, actions: [source] }),
    screenshot: async () => (await call("browsingContext.captureScreenshot", { context })).data,
  };
}
