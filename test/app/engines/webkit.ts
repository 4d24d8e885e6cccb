// WebKitGTK's small browser, through its WebDriver server. It has no headless mode, so it gets a display of its own.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { vi } from "vitest";
import { writeFile } from "../../kit/machine.ts";
import type { Device, Engine, Workbench } from "./engine.ts";

/** The driver cannot be told to take any port. */
async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export async function startWebKit(bench: Workbench, { viewport }: Device): Promise<Engine> {
  // The toolbar would keep the window wider than a phone.
  writeFile(join(bench.home, ".config/gtk-3.0/gtk.css"), "button, entry { padding: 0; min-width: 0; }");
  const desktop = await bench.desktop();
  const port = await freePort();
  bench.start("WebKitWebDriver", [`--port=${port}`, "--host=127.0.0.1"], desktop);
  async function call(path: string, body?: object) {
    const init = body && { method: "POST", body: JSON.stringify(body) };
    const response = await fetch(`http://127.0.0.1:${port}${path}`, init);
    const { value } = (await response.json()) as any;
    if (!response.ok) throw new Error(`${path}: ${value.error}: ${value.message}`);
    return value;
  }
  await vi.waitFor(() => call("/status"), { timeout: 30_000, interval: 25 });
  const session = `/session/${(await call("/session", { capabilities: {} })).sessionId}`;
  const evaluate = (source: string) => call(`${session}/execute/sync`, { script: `return ${source}`, args: [] });
  const toolbar = await evaluate("outerHeight - innerHeight");
  await call(`${session}/window/rect`, { width: viewport.width, height: viewport.height + toolbar });
  return {
    // Its driver has no touch.
    pointerType: "mouse",
    open: (url) => call(`${session}/url`, { url }),
    evaluate,
    perform: (source) => call(`${session}/actions`, { actions: [source] }),
    screenshot: () => call(`${session}/screenshot`),
  };
}
