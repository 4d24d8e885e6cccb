// A task's output, printed as it comes.

import { setTimeout as delay } from "node:timers/promises";
import type { Client } from "../../client/client.ts";
import { LONGEST_WAIT_SECONDS } from "../../contract/limits.ts";
import type { Input, Output } from "../../contract/operations/index.ts";
import { FRAME_MS } from "../follow-events.ts";
import { printReply } from "../json-output.ts";
import type { Values } from "../parse.ts";
import { LiveItems } from "./live-items.ts";
import { endLine, plain, print } from "./text.ts";

type Logs = Output<"task.logs">;

const ANCHOR_LINES = 5;

function settledLines(text: string, isFinal: boolean): string[] {
  const lines = text.split("\n");
  return isFinal && lines.at(-1) !== "" ? lines : lines.slice(0, -1);
}

export class LogPrinter {
  cursor: string | undefined;
  hasShownPlan = false;
  private readonly items: LiveItems;
  private shownLines: string[] = [];

  constructor(showsUser: boolean) {
    this.items = new LiveItems(showsUser);
  }

  /** `isFinal` also prints a terminal's last line, which could otherwise still change. */
  show({ conversation, terminalOutput, cursor }: Logs, isFinal: boolean): void {
    this.cursor = cursor;
    for (const item of conversation) this.items.show(item);
    this.hasShownPlan ||= conversation.some(({ kind }) => kind === "plan");
    const lines = settledLines(terminalOutput, isFinal);
    const firstNew = this.firstNewLine(lines);
    for (const line of lines.slice(firstNew)) print(plain(line));
    if (firstNew < lines.length) this.shownLines = lines;
  }

  skip({ terminalOutput, cursor }: Logs, isFinal: boolean): void {
    this.cursor = cursor;
    this.shownLines = settledLines(terminalOutput, isFinal);
  }

  /**
   * Finds where the unprinted lines begin. A full scrollback drops lines from its top, so this searches upwards for the
   * lines that were printed last.
   */
  private firstNewLine(lines: string[]): number {
    const anchor = this.shownLines.slice(-ANCHOR_LINES);
    for (let end = this.shownLines.length; end >= anchor.length; end--) {
      if (anchor.every((line, index) => lines[end - anchor.length + index] === line)) return end;
    }
    const firstChange = lines.findIndex((line, index) => line !== this.shownLines[index]);
    return firstChange === -1 ? lines.length : firstChange;
  }
}

export async function followLogs(
  client: Client,
  { follow: _follow, ...values }: Values,
  isPerson: boolean,
): Promise<void> {
  const input = values as Input<"task.logs">;
  const printer = new LogPrinter(true);
  for (let { after } = input; ; await delay(FRAME_MS)) {
    const logs = await client.call("task.logs", { ...input, after, timeout: LONGEST_WAIT_SECONDS });
    after = logs.cursor;
    if (isPerson) printer.show(logs, logs.status !== "running");
    else printReply({ ok: true, data: logs });
    if (logs.status === "completed") return endLine();
  }
}
