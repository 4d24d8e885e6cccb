// A key that was meant for something else must not decide a request that appeared just before it.
import type { Snapshot } from "../../contract/views.ts";

/** Longer than a keyboard waits before it repeats a held key, and than a person takes to notice a change. */
const SETTLING_MS = 700;

export interface ShownRequest {
  id: string;
  isWhole: boolean;
}

export const requestKey = (task: Snapshot, requestId: string): string => `${task.id} ${requestId}`;

export class ApprovalGuard {
  private shown: ShownRequest | undefined;
  private hasSettled = false;
  private settling: NodeJS.Immediate | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onSettled: () => void) {}

  get isWhole(): boolean {
    return this.shown?.isWhole === true;
  }

  isSettled(request: ShownRequest | undefined): boolean {
    return this.hasSettled && this.isShown(request);
  }

  /** Called with each frame that is painted. */
  painted(request: ShownRequest | undefined): void {
    if (this.isShown(request)) return;
    this.shown = request;
    this.startAgain();
  }

  /** Each key starts the time again, so one that is held down decides nothing more. */
  allows(id: string): boolean {
    const isAllowed = this.hasSettled && id === this.shown?.id;
    this.startAgain();
    return isAllowed;
  }

  private isShown(request: ShownRequest | undefined): boolean {
    return request?.id === this.shown?.id && request?.isWhole === this.shown?.isWhole;
  }

  private startAgain(): void {
    this.hasSettled = false;
    clearTimeout(this.timer);
    clearImmediate(this.settling);
    if (!this.shown) return;
    this.timer = setTimeout(() => {
      // On a busy machine the timer may be due while an early key is still unread. This lets that key come first.
      this.settling = setImmediate(() => {
        this.hasSettled = true;
        this.onSettled();
      });
    }, SETTLING_MS);
  }
}
