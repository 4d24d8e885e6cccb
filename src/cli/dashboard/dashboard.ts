// `cockpit` alone, at a terminal. Keys go to a dialog or an action, and any change leads to one new frame.
import { Client } from "../../client/client.ts";
import { Connection } from "../../client/connection.ts";
import { hostNamed } from "../../client/ssh/aliases.ts";
import { Link, RemoteConnection } from "../../client/ssh/remote-client.ts";
import { toFailure } from "../../contract/errors.ts";
import type { Command } from "../../contract/manifest.ts";
import { printFailure } from "../human/answers.ts";
import { Board } from "./board.ts";
import type { Controls } from "./controls.ts";
import { ApprovalGuard } from "./decisions.ts";
import { Dialogs } from "./dialogs.ts";
import { Feed } from "./feed.ts";
import { frameOf } from "./frame.ts";
import { bindingOf } from "./keys.ts";
import { type Key, Terminal } from "./terminal.ts";

const FRAME_MS = 30;

class Dashboard implements Controls {
  readonly board: Board;
  readonly dialogs = new Dialogs(() => this.changed());
  readonly guard = new ApprovalGuard(() => this.changed());
  readonly terminal = new Terminal(
    (key) => this.press(key),
    () => this.changed(),
  );
  feed: Feed | undefined;
  private isShown = false;
  private isFrameDue = false;
  private drawnAt = 0;

  constructor(
    readonly client: Client,
    readonly host: string | undefined,
  ) {
    this.board = new Board(client, () => this.changed());
  }

  /** The terminal is taken only once there are tasks to show, so that a failure to connect reads like any other. */
  run(): Promise<never> {
    return this.board.follow(() => {
      if (this.isShown) return;
      this.isShown = true;
      // The first frame waits as any other would, which lets it show the conversation too.
      this.drawnAt = performance.now();
      this.terminal.hold();
    });
  }

  private press(key: Key): void {
    const { board, dialogs } = this;
    if (key.name === "ctrl-c") process.exit(0);
    dialogs.clearNotice();
    if (key.name === "ctrl-z") {
      this.guard.painted(undefined);
      this.terminal.suspend();
    } else if (board.failure) {
      if (key.name === "q") process.exit(0);
      if (key.name === "enter") board.retry();
    } else if (dialogs.current) dialogs.current.press(key);
    else void this.act(key.name);
    this.changed();
  }

  private async act(keyName: string): Promise<void> {
    try {
      await bindingOf(keyName)?.act(this, keyName);
    } catch (error) {
      this.dialogs.sayFailure(error);
    }
  }

  private changed(): void {
    this.followChosen();
    if (this.isFrameDue || !this.isShown) return;
    this.isFrameDue = true;
    setTimeout(() => this.draw(), Math.max(0, this.drawnAt + FRAME_MS - performance.now()));
  }

  /** A feed ends with the link, so a new one is made once that is back. */
  private followChosen(): void {
    const taskId = this.board.failure ? undefined : this.board.chosenId;
    if (taskId === this.feed?.taskId) return;
    this.feed?.close();
    this.feed = taskId ? new Feed(this.client, taskId, () => this.changed()) : undefined;
  }

  private draw(): void {
    this.isFrameDue = false;
    const { lines, cursor, request } = frameOf(this, this.terminal.size);
    const trimmed = lines.map((line) => line.trimEnd());
    this.guard.painted(this.terminal.paint(trimmed, cursor) ? request : undefined);
    this.drawnAt = performance.now();
  }
}

async function connectionTo(host: string | undefined): Promise<Connection> {
  if (host === undefined) return new Connection();
  const link = new Link(hostNamed(host), true);
  await link.greet();
  // A later prompt for a passphrase would compete with the dashboard for the screen and the keys.
  link.mayPrompt = false;
  return new RemoteConnection(link);
}

export async function showDashboard(commands: Command[], host: string | undefined): Promise<void> {
  try {
    await new Dashboard(new Client(commands, await connectionTo(host)), host).run();
  } catch (error) {
    printFailure(toFailure(error));
    process.exit();
  }
}
