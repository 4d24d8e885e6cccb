// One identity's folder, and the one Chromium that may run on it.

import { mkdir, readFile, readlink, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { BrowserContext } from "playwright-core";
import { type Environment, MARK_VARIABLE } from "../../helpers/environment.ts";
import { writeWhole } from "../../helpers/files.ts";
import { endTree, markOf } from "../../keeper/process-tree.ts";
import { identify, isSameProcess } from "../../keeper/system/process-table.ts";
import type { ProcessIdentity } from "../../keeper/wire.ts";
import { notAvailable } from "./executable.ts";
import { reasonOf } from "./failures.ts";

export interface Launch {
  executablePath: string;
  environment: Environment;
  isVisible: boolean;
}

const PROCESS_FILE = "process.json";
const RESTORE_LAST_SESSION = 1;
const LEAVE_MS = 10_000;
const LOOK_MS = 25;
const START_MS = 60_000;
/** Other tasks share the browser, so it must not inherit secrets from the task that starts it. */
const DESKTOP_VARIABLES =
  /^(PATH|HOME|USER|LANG|LANGUAGE|LC_\w+|TZ|(WAYLAND_)?DISPLAY|XAUTHORITY|XDG_\w+|DBUS_\w+|\w+_proxy)$/i;

const readJson = <Value>(path: string): Promise<Value | null> =>
  readFile(path, "utf8")
    .then(JSON.parse)
    .catch(() => null);

export class Profile {
  private readonly userData: string;

  constructor(private readonly folder: string) {
    this.userData = join(folder, "profile");
  }

  async launch(launch: Launch): Promise<BrowserContext> {
    await this.vacate();
    await this.keepSessionCookies();
    const context = await this.startChromium(launch).catch((error: unknown) => {
      const advice = "Check that it runs, or name another with the setting browser.executablePath.";
      throw notAvailable(`${launch.executablePath} did not start (${reasonOf(error)}). ${advice}`);
    });
    // Chromium's lock is a link to HOST-PID.
    const lock = await readlink(join(this.userData, "SingletonLock")).catch(() => "");
    writeWhole(this.folder, PROCESS_FILE, JSON.stringify(identify(Number(lock.split("-").at(-1)))));
    return context;
  }

  /** A browser whose daemon has died saves its cookies and exits by itself, so it is killed only if it lingers. */
  async vacate(): Promise<void> {
    const last = await readJson<ProcessIdentity>(join(this.folder, PROCESS_FILE));
    const giveUpAt = Date.now() + LEAVE_MS;
    while (last && isSameProcess(last, identify(last.pid)) && Date.now() < giveUpAt) await delay(LOOK_MS);
    await endTree(markOf(this.folder), last);
  }

  async erase(): Promise<void> {
    await this.vacate();
    await rm(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  /**
   * Chromium keeps session cookies only when set to restore the last session. The saved tabs are deleted, so that they
   * do not reopen.
   */
  private async keepSessionCookies(): Promise<void> {
    const folder = join(this.userData, "Default");
    await mkdir(folder, { recursive: true, mode: 0o700 });
    for (const tabs of ["Sessions", "Sessions_Encrypted"])
      await rm(join(folder, tabs), { recursive: true, force: true });
    const preferences = await readJson<{ session?: object }>(join(folder, "Preferences"));
    const session = { ...preferences?.session, restore_on_startup: RESTORE_LAST_SESSION };
    writeWhole(folder, "Preferences", JSON.stringify({ ...preferences, session }));
  }

  private async startChromium({ executablePath, environment, isVisible }: Launch): Promise<BrowserContext> {
    const { chromium } = await import("playwright-core");
    const desktop = Object.entries(environment).filter(([name]) => DESKTOP_VARIABLES.test(name));
    const exitListeners = process.listeners("exit");
    const context = await chromium.launchPersistentContext(this.userData, {
      executablePath,
      headless: !isVisible,
      viewport: isVisible ? null : { width: 1280, height: 800 },
      // With a cache inside the profile, erasing the folder leaves nothing elsewhere.
      args: ["--restore-last-session", `--disk-cache-dir=${join(this.folder, "cache")}`],
      env: { ...Object.fromEntries(desktop), [MARK_VARIABLE]: markOf(this.folder) },
      // Chromium cannot use its sandbox as root.
      chromiumSandbox: process.getuid?.() !== 0,
      acceptDownloads: false,
      artifactsDir: join(this.folder, "artifacts"),
      handleSIGHUP: false,
      handleSIGINT: false,
      handleSIGTERM: false,
      timeout: START_MS,
    });
    // Playwright would kill the browser when the daemon exits for an upgrade, before it has saved a fresh sign-in.
    for (const added of process.listeners("exit")) if (!exitListeners.includes(added)) process.off("exit", added);
    return context;
  }
}
