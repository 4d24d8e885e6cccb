import { stripVTControlCharacters } from "node:util";
import { inputEvidence } from "./system/input-wait.ts";

const FIRST_LOOK_MS = 25;
const SLOWEST_LOOK_MS = 1000;
const TAIL_BYTES = 512;
/** Where the system hides what a program does, an unfinished line that ends like a prompt is the evidence. */
const PROMPT_SHAPE = /[$#%>:?\])❯] {0,2}$/u;

/** Nothing announces that a program has blocked on its terminal, so this looks, less often as the silence grows. */
export class PromptWatch {
  awaitsInput = false;
  private seenWaiting = false;
  private tail: Buffer = Buffer.alloc(0);
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly pid: number,
    private readonly onChange: () => void,
  ) {
    this.lookAfter(FIRST_LOOK_MS);
  }

  sawOutput(bytes: Buffer): void {
    this.tail = Buffer.concat([this.tail, bytes.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
    // Steady output puts a prompt off, but must not put off noticing that one has gone.
    if (this.awaitsInput) return;
    this.seenWaiting = false;
    this.lookAfter(FIRST_LOOK_MS);
  }

  sawInput(): void {
    this.awaitsInput = false;
    this.sawOutput(Buffer.from("\n"));
  }

  sawKeys(): void {
    this.lookAfter(FIRST_LOOK_MS * 4);
  }

  private lookAfter(pause: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.look(pause), pause);
  }

  private look(lastPause: number): void {
    const evidence = inputEvidence(this.pid);
    const waits =
      evidence === "hidden" ? PROMPT_SHAPE.test(stripVTControlCharacters(this.tail.toString())) : evidence === "waits";
    // Two looks must agree, so that a moment between two reads counts for nothing.
    const isSettled = waits === this.seenWaiting;
    this.seenWaiting = waits;
    this.lookAfter(isSettled ? Math.min(lastPause * 2, SLOWEST_LOOK_MS) : FIRST_LOOK_MS);
    if (!isSettled || waits === this.awaitsInput) return;
    this.awaitsInput = waits;
    this.onChange();
  }
}
