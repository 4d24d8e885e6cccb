// The app in Chromium: what its first screen loads, and whether opening a task slows down as the store grows.
import { join } from "node:path";
import { chromium } from "playwright-core";
import { loadTypeScript } from "../scripts/load.mjs";
import { report, reportRatio, turnAbout, withCockpit } from "./kit.mjs";
import { seed } from "./seed.mjs";

const ROUNDS = 21;
/** All are open and unread, which is the most that the app can be made to hold. */
const LARGE = { tasks: 5000, open: 5000, items: 60_000, longTaskItems: 10_000 };
const SMALL = { tasks: 10, open: 10, items: 100, longTaskItems: 10 };

/** Until the text has been laid out on the screen. */
const untilShown = (page, selector, text) =>
  page.waitForFunction(
    ([wanted, start]) =>
      [...document.querySelectorAll(wanted)].some(
        (element) =>
          element.textContent.startsWith(start) &&
          element.checkVisibility({ visibilityProperty: true }) &&
          element.getBoundingClientRect().top < innerHeight,
      ),
    [selector, text],
  );

async function open(browser, cockpit, size) {
  const { longTaskId } = seed(cockpit, size);
  // Japanese, and an inbox with Markdown in it, is the heaviest first screen.
  const page = await browser.newPage({ locale: "ja", viewport: { width: 1360, height: 820 } });
  const scripts = [];
  page.context().on("response", (response) => {
    if (response.url().endsWith(".js") && !response.fromServiceWorker()) scripts.push(response);
  });
  const untilInbox = () => untilShown(page, "article .prose", "");
  const untilTask = () => untilShown(page, ".item .prose", `Item ${size.longTaskItems}.`);
  await page.goto(cockpit.command("web").url);
  await untilInbox();
  // The service worker asks again for what the page has, and gets it from the browser's cache.
  const sizes = new Map(scripts.map((script) => [script.url(), Number(script.headers()["content-length"])]));
  const go = (hash) => page.evaluate((to) => location.assign(to), hash);
  const toTask = () => go(`#task/${longTaskId}`).then(untilTask);
  return {
    scriptBytes: [...sizes.values()].reduce((total, bytes) => total + bytes),
    fromInbox: { before: () => go("#inbox").then(untilInbox), run: toTask },
    fromLink: {
      before: toTask,
      run: () => page.reload({ waitUntil: "commit" }).then(untilTask),
      // The inbox is counted only once every task has been loaded.
      after: () => page.waitForSelector(".count"),
    },
  };
}

async function compare(browser, large, small) {
  const apps = [await open(browser, large, LARGE), await open(browser, small, SMALL)];
  report("first screen, compressed script", apps[1].scriptBytes / 1024, { target: 200, unit: "KB" });
  const times = (way) =>
    turnAbout(
      apps.map((app) => app[way]),
      ROUNDS,
    );
  reportRatio("opening a task", await times("fromInbox"), 2);
  reportRatio("loading the page at a task's link", await times("fromLink"), 2);
}

export default async function measure() {
  const { findBrowser } = await loadTypeScript(join(import.meta.dirname, "../src/features/browser/executable.ts"));
  const browser = await chromium.launch({ executablePath: findBrowser(null, process.env) });
  const settings = { "web.port": 0 };
  try {
    await withCockpit((large) => withCockpit((small) => compare(browser, large, small), settings), settings);
  } finally {
    await browser.close();
  }
}
