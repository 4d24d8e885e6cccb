import type { BrowserContext, Page } from "playwright-core";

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
