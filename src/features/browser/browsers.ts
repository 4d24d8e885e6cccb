// The browsers that run: at most one for each identity, shared by its tasks.

import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Page } from "playwright-core";
import { KeyedLock } from "../../helpers/concurrency.ts";
import type { Environment } from "../../helpers/environment.ts";
import { LONGEST_TIMER_MS } from "../../helpers/moment.ts";
import type { Services } from "../../tasks/index.ts";
import { findBrowser } from "./executable.ts";
import { Profile } from "./profile.ts";
import { RunningBrowser } from "./running-browser.ts";

const CLOSE_MS = 10_000;

export interface NewPage {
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
  newPage(identityId: string, environment: Environment, mustBeSeen = false): Promise<NewPage> {
    return this.lock.hold(identityId, async () => {
      const present = this.running.get(identityId);
      const serves = present && !present.isClosed && (present.isVisible || !mustBeSeen);
      const browser = serves ? present : await this.launch(identityId, environment, mustBeSeen);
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
