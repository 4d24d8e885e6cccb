import type { Dialog, Page } from "playwright-core";
import { abridge } from "../../helpers/text.ts";
import type { RunningBrowser } from "./running-browser.ts";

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
