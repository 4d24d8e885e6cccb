// Prints items as they grow. Nothing that is printed can be changed, so an outcome gets a line of its own.

import { statusOf } from "../../contract/item-status.ts";
import type { ConversationItem } from "../../contract/items.ts";
import { describeAction, describeFailure, describeItem, describeOutcome, indented, outputLines } from "./items.ts";
import { endLine, paint, plain, print, write } from "./text.ts";

/** More of a command's output would push the conversation off the screen. */
const STREAMED_LINES = 20;

interface Action {
  title: string;
  outcome: string;
  lineCount: number;
}

export class LiveItems {
  private readonly seen = new Set<string>();
  private readonly actions = new Map<string, Action>();
  private lastId: string | undefined;

  constructor(private readonly showsUser: boolean) {}

  show(item: ConversationItem): void {
    const { id, role, text } = item;
    if (statusOf(item) !== null) return this.showAction(item);
    if (text === "") return;
    if (role === "assistant" && !item.parentId) {
      if (id !== this.lastId) endLine();
      write(item.kind === "reasoning" ? paint("dim", plain(text)) : plain(text));
    } else if (!this.seen.has(id) && (role !== "user" || this.showsUser)) {
      print(describeItem(item));
    }
    this.seen.add(id);
    this.lastId = id;
  }

  private showAction(item: ConversationItem): void {
    const isRunning = statusOf(item) === "running";
    const known = this.actions.get(item.id);
    // A tool's later updates hold only its new output, so its first title is kept.
    const title = item.kind === "tool" && known ? known.title : describeAction(item);
    const action = { lineCount: 0, ...known, title, outcome: describeOutcome(item) };
    const say = (text: string): void => {
      print(item.parentId ? indented(text) : text);
      this.lastId = item.id;
    };
    this.actions.set(item.id, action);
    if (isRunning) {
      if (title !== known?.title) say(title);
      const lines = item.kind === "command" ? item.data.output.split("\n").slice(0, -1).slice(0, STREAMED_LINES) : [];
      if (lines.length > action.lineCount) say(outputLines(lines.slice(action.lineCount).join("\n")));
      action.lineCount = Math.max(action.lineCount, lines.length);
    } else if (action.outcome !== known?.outcome) {
      say(this.lastId === item.id ? `  ${action.outcome}` : `${title} ${action.outcome}`);
      const failure = describeFailure(item);
      if (failure && (action.lineCount === 0 || action.lineCount === STREAMED_LINES)) say(failure);
    }
  }
}
