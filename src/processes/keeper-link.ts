import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { join, relative } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { systemCodeOf } from "../helpers/errors.ts";
import { LineSplitter } from "../helpers/lines.ts";
import { type KeeperOrder, type KeeperStatus, parseStatus, runFiles } from "../keeper/wire.ts";

const BUSY_RETRY_MS = 100;

/** The connection to one keeper, made again whenever it breaks while the keeper lives. */
export class KeeperLink {
  /** Null until the keeper has greeted this connection. */
  status: KeeperStatus | null = null;
  /** The last input that this connection has carried, or that the keeper already had. */
  lastSent = 0;
  private socket: Socket | null = null;
  private onConnect: () => void = () => {};
  /** Settles once the keeper has taken a connection. */
  readonly reached = new Promise<void>((resolve) => {
    this.onConnect = resolve;
  });
  private onGreeting: () => void = () => {};
  /** Settles once the keeper has spoken, which it does only after starting its program. */
  readonly greeted = new Promise<void>((resolve) => {
    this.onGreeting = resolve;
  });

  constructor(
    private readonly folder: string,
    private readonly onStatus: () => void,
  ) {}

  /** Only a refused connection means a dead keeper; a slow one is waited for. */
  async untilKeeperIsGone(): Promise<void> {
    // Relative to the daemon's folder, as a socket's path has room for only about 100 bytes.
    const path = relative(process.cwd(), join(this.folder, runFiles.socket));
    for (;;) {
      const socket = connect(path);
      try {
        await once(socket, "connect");
        this.onConnect();
        await this.listen(socket);
      } catch (error) {
        if (["ECONNREFUSED", "ENOENT"].includes(systemCodeOf(error) ?? "")) return;
        await delay(BUSY_RETRY_MS);
      }
    }
  }

  send(order: KeeperOrder): void {
    this.socket?.write(`${JSON.stringify(order)}\n`);
  }

  private async listen(socket: Socket): Promise<void> {
    const lines = new LineSplitter();
    this.socket = socket;
    socket.on("error", () => socket.destroy());
    socket.on("data", (chunk: Buffer) => {
      const status = parseStatus(lines.push(chunk).at(-1) ?? "");
      if (!status) return;
      if (!this.status) this.lastSent = status.lastInput;
      this.status = status;
      this.onGreeting();
      this.onStatus();
    });
    await new Promise((resolve) => socket.once("close", resolve));
    this.socket = this.status = null;
  }
}
