// The browsers that run: at most one for each identity, shared by its tasks.

import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { BrowserContext, Page } from "playwright-core";
import { KeyedLock } from "../../helpers/concurrency.ts";
import type { Environment } from "../../helpers/environment.ts";
import { LONGEST_TIMER_MS } from "../../helpers/moment.ts";
import type { Services } from "../../tasks/index.ts";
import { findBrowser } from "./executable.ts";
import { Profile } from "./profile.ts";

/** One identity's Chromium, which asks to be closed once nothing has used it for a while. */
export class RunningBrowser {
  isClosed = false;
  private users = 0;
  private idleTimer: NodeJS.Timeout | undefined;
  /** The empty tab that Chromium starts with. It is kept track of so that a person is not shown a stray tab. */
  private blankPage: Page | undefined;

  constructor(
    private readonly context: BrowserContext,
    readonly isVisible: boolean,
    private readonly idle: { milliseconds(): number; onElapsed(): void },
  ) {
    this.blankPage = isVisible ? context.pages()[0] : undefined;
    // With a listener, Playwright leaves each dialog to the page's owner, who may be a person.
    context.on("dialog", () => {});
    context.once("close", () => this.noteClosed());
  }

  get isIdle(): boolean {
    return this.users === 0;
  }

  /** Keeps the browser open until the returned function is called. */
  reserve(): () => void {
    const milliseconds = this.idle.milliseconds();
    this.users += 1;
    clearTimeout(this.idleTimer);
    return () => {
      this.users -= 1;
      if (this.isIdle && !this.isClosed) this.idleTimer = setTimeout(this.idle.onElapsed, milliseconds);
    };
  }

  async newPage(): Promise<Page> {
    const { blankPage } = this;
    this.blankPage = undefined;
    return blankPage ?? this.context.newPage();
  }

  close(): Promise<void> {
    this.noteClosed();
    return this.context.close();
  }

  private noteClosed(): void {
    this.isClosed = true;
    clearTimeout(this.idleTimer);
  }
}

const CLOSE_MS = 10_000;

interface NewPage {
  browser: RunningBrowser;
  page: Page;
  /** Until this is called, the browser does not count as idle. */
  release(): void;
}

export class Browsers {
  private readonly running = new Map<string, RunningBrowser>();
  private readonly lock = new KeyedLock();

  constructor(private readonly services: Services) {}

  /** A profile allows one Chromium at a time, so opening a visible page first closes a headless browser. */
  newPage(identityId: string, environment: Environment, needsWindow = false): Promise<NewPage> {
    return this.lock.hold(identityId, async () => {
      const present = this.running.get(identityId);
      const serves = present && !present.isClosed && (present.isVisible || !needsWindow);
      const browser = serves ? present : await this.launch(identityId, environment, needsWindow);
      const release = browser.reserve();
      try {
        return { browser, page: await browser.newPage(), release };
      } catch (error) {
        release();
        throw error;
      }
    });
  }

  erase(identityId: string): Promise<void> {
    return this.lock.hold(identityId, async () => {
      await this.close(identityId);
      await this.profileOf(identityId).erase();
    });
  }

  async stop(): Promise<void> {
    await Promise.all([...this.running.keys()].map((id) => this.lock.hold(id, () => this.close(id))));
  }

  private profileOf(identityId: string): Profile {
    return new Profile(join(this.services.paths.root, "browser", identityId));
  }

  private async launch(identityId: string, environment: Environment, isVisible: boolean): Promise<RunningBrowser> {
    const { settings, log } = this.services;
    const executablePath = findBrowser(settings.get("browser.executablePath"), environment);
    await this.close(identityId);
    const context = await this.profileOf(identityId).launch({ executablePath, environment, isVisible });
    const closeIfIdle = async (): Promise<void> => {
      if (this.running.get(identityId) === browser && browser.isIdle) await this.close(identityId);
    };
    const browser: RunningBrowser = new RunningBrowser(context, isVisible, {
      milliseconds: () => Math.min(settings.get("browser.closeAfterSeconds") * 1000, LONGEST_TIMER_MS),
      onElapsed: () =>
        void this.lock
          .hold(identityId, closeIfIdle)
          .catch((error: unknown) => log.error("A browser did not close", error)),
    });
    this.running.set(identityId, browser);
    return browser;
  }

  private async close(identityId: string): Promise<void> {
    const browser = this.running.get(identityId);
    if (!browser) return;
    await Promise.race([browser.close().catch(() => {}), delay(CLOSE_MS)]);
    await this.profileOf(identityId).vacate();
    this.running.delete(identityId);
  }
}
