import { stripVTControlCharacters } from "node:util";
import { inputEvidence, Session } from "./system/input-wait.ts";

const FIRST_POLL_MS = 25;
const SLOWEST_POLL_MS = 1000;
const TAIL_BYTES = 512;
/** Where the system cannot say whether a program is reading input, a last line that looks like a prompt is used. */
const PROMPT_SHAPE = /[$#%>:?\])❯] {0,2}$/u;

/** Polls whether the program is waiting for input, as no event says so. It polls less often as the silence grows. */
export class PromptWatch {
  awaitsInput = false;
  private readonly session: Session;
  private seenWaiting = false;
  private tail: Buffer = Buffer.alloc(0);
  private timer: NodeJS.Timeout | undefined;

  constructor(
    pid: number,
    private readonly onChange: () => void,
  ) {
    this.session = new Session(pid);
    this.pollAfter(FIRST_POLL_MS);
  }

  sawOutput(bytes: Buffer): void {
    this.tail = Buffer.concat([this.tail, bytes.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
    // New output delays the next check, unless a prompt is showing: that one may have gone, and must be checked.
    if (this.awaitsInput) return;
    this.seenWaiting = false;
    this.pollAfter(FIRST_POLL_MS);
  }

  sawInput(): void {
    this.awaitsInput = false;
    this.sawOutput(Buffer.from("\n"));
  }

  sawKeys(): void {
    this.pollAfter(FIRST_POLL_MS * 4);
  }

  private pollAfter(pause: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.poll(pause), pause);
  }

  private poll(lastPause: number): void {
    // Soon after input, a program may have been woken without having run yet.
    if (lastPause === SLOWEST_POLL_MS && this.session.hasBeenIdle()) return this.pollAfter(lastPause);
    const evidence = inputEvidence(this.session);
    const waits =
      evidence === "hidden" ? PROMPT_SHAPE.test(stripVTControlCharacters(this.tail.toString())) : evidence === "waits";
    // Two checks in a row must agree, so that a brief moment between two reads is ignored.
    const isSettled = waits === this.seenWaiting;
    this.seenWaiting = waits;
    this.pollAfter(isSettled ? Math.min(lastPause * 2, SLOWEST_POLL_MS) : FIRST_POLL_MS);
    if (!isSettled || waits === this.awaitsInput) return;
    this.awaitsInput = waits;
    this.onChange();
  }
}
