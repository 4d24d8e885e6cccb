// The app in real Chromium, signed in through a real link.
import { join } from "node:path";
import { type Browser, type BrowserContext, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { findBrowser } from "../../src/features/browser/executable.ts";
import { quoteForShell } from "../../src/helpers/text.ts";
import type { Cockpit } from "../kit/cockpit.ts";
import { test as base, expect, lacks } from "../kit/index.ts";
import { writeFile } from "../kit/machine.ts";

export const lacksChromium = lacks("chromium");

export const sizes = {
  desktop: { viewport: { width: 1360, height: 820 } },
  phone: { viewport: { width: 390, height: 780 }, isMobile: true, hasTouch: true },
};

/** For a test that is made once for each size. The phone's repeats most of the desktop's steps. */
export const tagsForSize = (size: keyof typeof sizes) => (size === "phone" ? ["slow"] : []);

/** The app's tasks get the login shell's environment, which must hold the scratch one and nothing of this machine's. */
export function prepareForApp(cockpit: Cockpit, changes: Record<string, string> = {}) {
  const exports = Object.entries({ ...cockpit.environment, ...changes }).map(
    ([name, value]) => `export ${name}=${quoteForShell(value!)}`,
  );
  writeFile(join(cockpit.machine.user, ".bash_profile"), ["unset $(compgen -e)", ...exports, ""].join("\n"));
  writeFile(join(cockpit.machine.user, ".bashrc"), "PS1='$ '\n");
  cockpit.configure({ "web.port": 0 });
}

/** Nothing but loopback can be reached, whatever a page tries. `localName` is one more name for it. */
export function chromiumOptions(localName?: string) {
  const alias = localName ? `MAP ${localName} 127.0.0.1, ` : "";
  return {
    executablePath: join(import.meta.dirname, "chromium.sh"),
    args: [
      `--program=${findBrowser(null, process.env as Record<string, string>)}`,
      `--host-resolver-rules=${alias}MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost`,
      "--disable-quic",
    ],
  };
}

interface App {
  /** A new device, with the app open at that route. */
  open(route?: string, options?: BrowserContextOptions): Promise<Page>;
  /** A new device that has not signed in. */
  device(options?: BrowserContextOptions): Promise<BrowserContext>;
}

export const test = base.extend<{ browser: Browser; app: App }>({
  browser: [
    async ({}, use) => {
      const browser = await chromium.launch(chromiumOptions());
      await use(browser);
      await browser.close();
    },
    { scope: "file" },
  ],
  async app({ browser, cockpit }, use) {
    const contexts: BrowserContext[] = [];
    const errors: string[] = [];
    prepareForApp(cockpit);
    const app: App = {
      async device(options = sizes.desktop) {
        const context = await browser.newContext({ locale: "en-US", reducedMotion: "reduce", ...options });
        context.setDefaultTimeout(30_000);
        context.on("weberror", (failure) => errors.push(String(failure.error().stack)));
        contexts.push(context);
        return context;
      },
      async open(route = "inbox", options = sizes.desktop) {
        const page = await (await app.device(options)).newPage();
        await page.goto((await cockpit.ok("web")).url);
        await page.waitForURL(/#inbox$/);
        await go(page, route);
        return page;
      },
    };
    await use(app);
    for (const context of contexts) await context.close();
    expect(errors).toEqual([]);
  },
});

export const go = (page: Page, route: string) => page.goto(new URL(`#${route}`, page.url()).href);

export const button = (within: Pick<Page, "getByRole">, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });

export const shows = (within: Pick<Page, "getByText">, text: string | RegExp) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();

/** Saves a picture if SCREENSHOTS names a folder. */
export async function picture(page: Page, name: string) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}

export const conversation = (page: Page) => page.getByRole("region", { name: "Conversation" });

export const itemTexts = (page: Page) => conversation(page).locator(".item").allInnerTexts();

export const messageBox = (within: Pick<Page, "getByRole">) => within.getByRole("textbox", { name: "Message" });

export async function send(page: Page, text: string) {
  await messageBox(page).fill(text);
  await button(page, /^(Send|Add to the queue)$/).click();
  await expect.poll(() => messageBox(page).inputValue()).toBe("");
}

export async function fromMenu(page: Page, action: string, menu = "Task menu") {
  await button(page, menu).click();
  await page.getByRole("menuitem", { name: action, exact: true }).click();
  return page.getByRole("dialog");
}

export async function setPanel(page: Page, isOpen: boolean) {
  const toggle = button(page, "Side panel");
  if ((await toggle.getAttribute("aria-pressed")) !== String(isOpen)) await toggle.click();
}

export async function openTab(page: Page, name: string) {
  await setPanel(page, true);
  await page.getByRole("tab", { name }).click();
  return page.getByRole("tabpanel");
}
