// The app in Chromium: what its first screen loads, and whether it slows down as the store or a diff grows.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { loadTypeScript } from "../scripts/load.mjs";
import { AGENT, report, reportRatio, turnAbout, withCockpit } from "./kit.mjs";
import { seed } from "./seed.mjs";

const ROUNDS = 21;
/** All are open and unread, which is the most that the app can be made to hold. */
const LARGE = { tasks: 5000, open: 5000, items: 60_000, longTaskItems: 10_000 };
const SMALL = { tasks: 10, open: 10, items: 100, longTaskItems: 10 };
const DIFF_ROUNDS = 7;
const DIFFS = {
  oneFile: { files: 1, lines: 10_000 },
  manyFiles: { files: 100, lines: 10_000 },
  small: { files: 1, lines: 10 },
};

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
  // Japanese, and an inbox with Markdown and a failure in it, is the heaviest first screen.
  cockpit.command("task", "run", "--agent-type", AGENT, "--instruction", JSON.stringify([{ exit: 1 }]));
  const page = await browser.newPage({ locale: "ja", viewport: { width: 1360, height: 820 } });
  const scripts = [];
  page.context().on("response", (response) => {
    if (response.url().endsWith(".js") && !response.fromServiceWorker()) scripts.push(response);
  });
  const untilInbox = () => untilShown(page, "article .prose", "");
  const untilTask = () => untilShown(page, ".item .prose", `Item ${size.longTaskItems}.`);
  await page.goto(cockpit.command("web").url);
  await untilInbox();
  await page.waitForLoadState("networkidle");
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

/** A task whose work, not yet committed, replaces half of `lines` with the other half, spread over `files`. */
function taskWithDiff(cockpit, name, { files, lines }) {
  const repository = join(cockpit.root, name);
  function write(folder, version) {
    const line = (_none, index) => `export const ${version}${index} = compute("${name}", ${index}, options);\n`;
    const text = Array.from({ length: lines / files / 2 }, line).join("");
    for (let file = 0; file < files; file++) writeFileSync(join(folder, `part-${file}.js`), `// ${file}\n${text}`);
  }
  const git = (...args) =>
    cockpit.execute("git", "-C", repository, "-c", "user.name=Bench", "-c", "user.email=bench@example.com", ...args);
  cockpit.execute("git", "init", "--quiet", repository);
  write(repository, "before");
  git("add", ".");
  git("commit", "--quiet", "--message", "Start");
  const flags = ["--agent-type", AGENT, "--directory", repository, "--worktree", "--instruction", "Hello", "--check"];
  const { taskId, directory } = cockpit.command("task", "run", ...flags);
  write(directory, "after");
  return taskId;
}

/** A screen's height at a time, each drawn before the next. */
const scrollThrough = (page) =>
  page.getByRole("tabpanel").evaluate(async (panel) => {
    while (panel.scrollTop + panel.clientHeight < panel.scrollHeight - 1) {
      panel.scrollBy(0, panel.clientHeight);
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    }
  });

async function compareDiffs(browser, cockpit) {
  const ids = Object.entries(DIFFS).map(([name, size]) => taskWithDiff(cockpit, name, size));
  const page = await browser.newPage({ viewport: { width: 1360, height: 820 } });
  await page.goto(cockpit.command("web").url);
  await page.waitForURL(/#inbox$/);
  const tab = (name) => page.getByRole("tab", { name });
  const contenders = ids.map((id) => ({
    // A fresh page has no answer to show from before.
    async before() {
      await page.goto(new URL(`#task/${id}`, page.url()).href);
      await tab("Usage").click();
      await page.reload();
      await untilShown(page, ".item .prose", "");
      await page.evaluate(() => {
        window.blocks = [];
        const note = (list) => window.blocks.push(...list.getEntries().map(({ duration }) => duration));
        new PerformanceObserver(note).observe({ type: "longtask" });
      });
    },
    // The driver's own click takes long enough to flatter the ratio. A tab is also chosen by its focus.
    run: () =>
      page
        .evaluate(() => document.querySelector("[role=tab]").focus())
        .then(() => untilShown(page, ".diff-code", "export")),
  }));
  const [oneFile, manyFiles, small] = await turnAbout(contenders, DIFF_ROUNDS);
  reportRatio("first file of a diff of 10,000 lines in 1", [oneFile, small], 2);
  reportRatio("first file of a diff of 10,000 lines in 100", [manyFiles, small], 2);
  const blocks = [];
  for (const { before, run } of contenders.slice(0, 2)) {
    await before();
    await run();
    await scrollThrough(page);
    await tab("Usage").click();
    blocks.push(...(await page.evaluate(() => window.blocks)));
  }
  // The browser reports no block of under 50 ms.
  report("longest block, opening and scrolling those", Math.max(50, ...blocks), { target: 200, unit: "ms" });
  await page.close();
}

export default async function measure() {
  const { findBrowser } = await loadTypeScript(join(import.meta.dirname, "../src/features/browser/executable.ts"));
  const browser = await chromium.launch({ executablePath: findBrowser(null, process.env) });
  const settings = { "web.port": 0 };
  try {
    await withCockpit((cockpit) => compareDiffs(browser, cockpit), settings);
    await withCockpit((large) => withCockpit((small) => compare(browser, large, small), settings), settings);
  } finally {
    await browser.close();
  }
}
