// Which page each task has, and the time limit on each command.

import type { Dialog, Page } from "playwright-core";
import { CockpitError } from "../../contract/errors.ts";
import type { PageView } from "../../contract/operations/browser.ts";
import { KeyedLock } from "../../helpers/concurrency.ts";
import type { Environment } from "../../helpers/environment.ts";
import { abridge } from "../../helpers/text.ts";
import type { Services } from "../../tasks/index.ts";
import type { Browsers, RunningBrowser } from "./browsers.ts";
import { browserFailed, pageFailure } from "./failures.ts";
import type { Identities } from "./handlers.ts";

const DIALOGS_KEPT = 10;
const DIALOG_LENGTH = 500;

/** A task's page. A pop-up that it opens, such as a sign-in window, takes its place until the pop-up closes. */
export class Tab {
  acceptsDialogs = false;
  private pages: Page[] = [];
  private dialogs: string[] = [];

  constructor(
    readonly identityId: string,
    readonly browser: RunningBrowser,
    first: Page,
  ) {
    this.adopt(first);
  }

  get page(): Page | undefined {
    return this.browser.isClosed ? undefined : this.pages.at(-1);
  }

  takeDialogs(): string[] | undefined {
    return this.dialogs.length > 0 ? this.dialogs.splice(0) : undefined;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.pages.splice(0).map((page) => page.close()));
  }

  private adopt(page: Page): void {
    const forget = (): void => {
      this.pages = this.pages.filter((other) => other !== page);
    };
    this.pages.push(page);
    page.on("popup", (popup) => this.adopt(popup));
    page.on("dialog", (dialog) => this.answer(dialog));
    page.once("close", forget);
    page.once("crash", () => {
      forget();
      page.close().catch(() => {});
    });
  }

  private answer(dialog: Dialog): void {
    const accepts = this.acceptsDialogs || ["alert", "beforeunload"].includes(dialog.type());
    const note = `${dialog.type()} (${accepts ? "accepted" : "dismissed"}): ${abridge(dialog.message(), DIALOG_LENGTH)}`;
    this.dialogs = [...this.dialogs, note].slice(-DIALOGS_KEPT);
    (accepts ? dialog.accept() : dialog.dismiss()).catch(() => {});
  }
}

/** Added to Playwright's own timeout, so that its more helpful error comes first when it applies. */
const STUCK_AFTER_MS = 3000;
const LABEL_LENGTH = 2000;

export interface Action<Result> {
  seconds: number;
  acceptsDialogs?: boolean;
  /** What to tell the caller to do if the action fails. */
  advice: string;
  on(page: Page): Promise<Result>;
}

const noOpenPage = (taskId: string): CockpitError =>
  new CockpitError(
    "no_open_page",
    `Task ${taskId} has no open page; pages close when idle and when the daemon restarts. Run \`cockpit browser open URL\`.`,
  );

export class Tabs {
  private readonly tabs = new Map<string, Tab>();
  private readonly lock = new KeyedLock();

  constructor(
    readonly services: Services,
    readonly identities: Identities,
    readonly browsers: Browsers,
  ) {
    services.notifier.listen((taskId) => {
      if (!this.tabs.has(taskId)) return;
      const task = services.records.tasks.get(taskId);
      if (!task || task.phase.kind === "completed") void this.close(taskId);
    });
  }

  /** The tasks that have a page in that identity. */
  taskIdsIn(identityId: string): string[] {
    return [...this.tabs].filter(([, tab]) => tab.page && tab.identityId === identityId).map(([taskId]) => taskId);
  }

  /** Acts on the task's page in that identity. A page that the task has in another identity is closed. */
  actIn<Result>(
    taskId: string,
    identityId: string,
    environment: Environment,
    action: Action<Result>,
  ): Promise<PageView & Result> {
    return this.lock.hold(taskId, async () => {
      if (this.taskIdsIn(identityId).includes(taskId)) return this.perform(taskId, action);
      await this.close(taskId);
      const { browser, page, release } = await this.browsers
        .newPage(identityId, environment)
        .catch((error: unknown) => {
          throw pageFailure(error, "Run the command again.");
        });
      this.tabs.set(taskId, new Tab(identityId, browser, page));
      return this.perform(taskId, action).finally(release);
    });
  }

  act<Result>(taskId: string, action: Action<Result>): Promise<PageView & Result> {
    return this.lock.hold(taskId, () => this.perform(taskId, action));
  }

  /** Does not queue behind other commands, so that it can end one that hangs. */
  async close(taskId: string): Promise<boolean> {
    const tab = this.tabs.get(taskId);
    const wasOpen = tab?.page !== undefined;
    this.tabs.delete(taskId);
    await tab?.close();
    return wasOpen;
  }

  private async perform<Result>(taskId: string, action: Action<Result>): Promise<PageView & Result> {
    const tab = this.tabs.get(taskId);
    const page = tab?.page;
    if (!tab || !page) throw noOpenPage(taskId);
    const release = tab.browser.reserve();
    let timer: NodeJS.Timeout | undefined;
    const stuck = new Promise<never>((_resolve, reject) => {
      const giveUp = (): void => {
        reject(browserFailed(`The page did not answer within ${action.seconds} s, and was closed. Open it again.`));
        void this.close(taskId);
      };
      timer = setTimeout(giveUp, action.seconds * 1000 + STUCK_AFTER_MS);
    });
    page.setDefaultTimeout(action.seconds * 1000);
    tab.acceptsDialogs = action.acceptsDialogs ?? false;
    try {
      const done = action.on(page).then(async (result) => ({ ...(await this.viewOf(taskId, tab, page)), ...result }));
      return await Promise.race([done, stuck]);
    } catch (error) {
      throw pageFailure(error, action.advice);
    } finally {
      clearTimeout(timer);
      release();
    }
  }

  private async viewOf(taskId: string, tab: Tab, actedOn: Page): Promise<PageView> {
    const page = tab.page ?? actedOn;
    // A page that is closing or navigating has no title. The action still succeeded.
    const title = await page.title().catch(() => "");
    return {
      taskId,
      identity: this.identities.find(tab.identityId).name,
      url: abridge(page.url(), LABEL_LENGTH),
      title: abridge(title, LABEL_LENGTH),
      dialogs: tab.takeDialogs(),
    };
  }
}
