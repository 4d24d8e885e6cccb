import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { MARK_VARIABLE, overridden, SEEN_PATHS_VARIABLE, UMASK_VARIABLE, umaskIn } from "../helpers/environment.ts";
import { writeWhole } from "../helpers/files.ts";
import { LineSplitter } from "../helpers/lines.ts";
import { JournalWriter } from "./journal.ts";
import { endTree, markOf, UnmarkedWatch } from "./process-tree.ts";
import { type Program, startProgram } from "./program.ts";
import { PromptWatch } from "./prompt-watch.ts";
import { hidesSomeMarks, identify } from "./system/process-table.ts";
import {
  type ExitRecord,
  type KeeperOrder,
  type KeeperStatus,
  type Launch,
  type ProcessIdentity,
  parseOrder,
  runFiles,
  WIRE_VERSION,
} from "./wire.ts";

const STDERR_TAIL_BYTES = 8 * 1024;
const FULL_DISK_RETRY_MS = 500;
/** A background process that is left running may hold the pipes open for ever, so the wait for them is limited. */
const DRAIN_WAIT_MS = 500;
const MOST_REFUSED_HOSTS = 100;
/** It polls, as Linux by default allows a user only 128 inotify instances, and a watch would take one for each keeper. */
const FOLDER_POLL_MS = 2000;

/** Owns one program's input and output, and knows no protocol. */
export class Keeper {
  private readonly journal: JournalWriter;
  private readonly clients = new Set<Socket>();
  private readonly unwritten: Buffer[] = [];
  private readonly refusedHosts = new Set<string>();
  private program: Program | null = null;
  private identity: ProcessIdentity | null = null;
  private promptWatch: PromptWatch | null = null;
  private unmarkedWatch: UnmarkedWatch | null = null;
  private stderrTail: Buffer = Buffer.alloc(0);
  private retry: NodeJS.Timeout | undefined;
  private folderPoll: NodeJS.Timeout | undefined;
  private lastInput = 0;
  private isEnding = false;

  constructor(private readonly launch: Launch) {
    this.journal = new JournalWriter(launch.folder);
    this.folderPoll = setTimeout(() => this.pollFolder(), FOLDER_POLL_MS);
  }

  /** Settles once the program runs; if it cannot, the keeper exits. */
  async start(): Promise<void> {
    try {
      const launch = await this.enclosedLaunch();
      const mask = umaskIn(launch.environment);
      if (mask !== undefined) process.umask(mask);
      const own = { [MARK_VARIABLE]: markOf(launch.folder), [UMASK_VARIABLE]: null, [SEEN_PATHS_VARIABLE]: null };
      this.program = await startProgram(
        { ...launch, environment: overridden(launch.environment, own) },
        {
          output: (bytes) => this.record(bytes),
          stderr: (bytes) => this.recordStderr(bytes),
          ended: (exit) => void this.finish(exit),
        },
      );
    } catch (error) {
      return this.finish({ kind: "notStarted", reason: (error as Error).message });
    }
    this.identity = identify(this.program.pid);
    this.tryWrite(runFiles.processes, JSON.stringify({ keeper: identify(process.pid), program: this.identity }));
    if (this.launch.terminal) this.promptWatch = new PromptWatch(this.program.pid, () => this.broadcastStatus());
    if (hidesSomeMarks) {
      const save = (members: ProcessIdentity[]) => this.tryWrite(runFiles.unmarked, JSON.stringify({ members }));
      this.unmarkedWatch = new UnmarkedWatch(this.launch.folder, this.program.pid, save);
    }
  }

  private async enclosedLaunch(): Promise<Launch> {
    const { launch } = this;
    if (!launch.enclosure) return launch;
    const { enclose } = await import("./sandbox/enclose.ts");
    return enclose(launch, launch.enclosure, (host) => this.recordRefusal(host));
  }

  private recordRefusal(host: string): void {
    if (this.refusedHosts.has(host) || this.refusedHosts.size >= MOST_REFUSED_HOSTS) return;
    this.refusedHosts.add(host);
    this.tryWrite(runFiles.refusedHosts, [...this.refusedHosts].join("\n"));
    this.recordStderr(Buffer.from(`The sandbox refused a connection to ${host}.\n`));
    this.broadcastStatus();
  }

  serve(client: Socket): void {
    const lines = new LineSplitter();
    this.clients.add(client);
    client.on("data", (chunk: Buffer) => {
      for (const line of lines.push(chunk)) this.handleOrder(parseOrder(line));
    });
    client.on("drain", () => this.broadcastStatus());
    client.on("close", () => {
      this.clients.delete(client);
      this.pollFolder();
    });
    this.broadcastStatus();
  }

  /** Ends the run if its folder is deleted. A connected daemon exits when its home goes, so this polls only without one. */
  private pollFolder(): void {
    clearTimeout(this.folderPoll);
    if (this.clients.size > 0) return;
    const { folder } = this.launch;
    if (existsSync(folder)) this.folderPoll = setTimeout(() => this.pollFolder(), FOLDER_POLL_MS);
    else void endTree(markOf(folder), this.identity).finally(() => process.exit(0));
  }

  private handleOrder(order: KeeperOrder | null): void {
    if (this.isEnding) return;
    if (order?.type === "input" && order.number > this.lastInput) {
      this.lastInput = order.number;
      this.program?.write(order.text);
      this.promptWatch?.sawInput();
      this.broadcastStatus();
    } else if (order?.type === "keys") {
      this.program?.write(order.text);
      this.promptWatch?.sawKeys();
    } else if (order?.type === "resize") {
      this.program?.resize(order);
    } else if (order?.type === "committed") {
      this.journal.dropBefore(order.offset);
      this.flush();
    }
  }

  private broadcastStatus(): void {
    this.unmarkedWatch?.sawActivity();
    const status: KeeperStatus = {
      version: WIRE_VERSION,
      journalSize: this.journal.size,
      lastInput: this.lastInput,
      awaitsInput: this.promptWatch?.awaitsInput ?? false,
      refusedCount: this.refusedHosts.size || undefined,
    };
    // A slow client skips statuses, and gets the latest one when its socket drains.
    for (const client of this.clients) if (!client.writableNeedDrain) client.write(`${JSON.stringify(status)}\n`);
  }

  private record(bytes: Buffer): void {
    this.unwritten.push(bytes);
    this.promptWatch?.sawOutput(bytes);
    this.flush();
  }

  /** A full disk or a full journal makes the program wait, so that no output is lost. */
  private flush(): void {
    clearTimeout(this.retry);
    try {
      for (let [bytes] = this.unwritten; bytes; [bytes] = this.unwritten) {
        const rest = bytes.subarray(this.journal.append(bytes));
        this.unwritten.splice(0, 1, ...(rest.length > 0 ? [rest] : []));
      }
    } catch {
      this.retry = setTimeout(() => this.flush(), FULL_DISK_RETRY_MS);
    }
    const hasRoom = this.unwritten.length === 0 && this.journal.keptBytes < this.launch.journalCap;
    this.program?.setReading(hasRoom || this.isEnding);
    this.broadcastStatus();
  }

  private recordStderr(bytes: Buffer): void {
    this.stderrTail = Buffer.concat([this.stderrTail, bytes]).subarray(-STDERR_TAIL_BYTES);
    this.tryWrite(runFiles.stderr, this.stderrTail);
  }

  private tryWrite(name: string, content: string | Buffer): boolean {
    try {
      writeWhole(this.launch.folder, name, content);
      return true;
    } catch (error) {
      // If the run's folder was deleted, no daemon will come to read it.
      return (error as NodeJS.ErrnoException).code === "ENOENT";
    }
  }

  private async finish(exit: ExitRecord): Promise<void> {
    if (this.isEnding) return;
    this.isEnding = true;
    this.program?.setReading(true);
    this.unmarkedWatch?.poll();
    if (!this.launch.sparesLeftovers) await endTree(markOf(this.launch.folder), this.identity);
    await Promise.race([this.program?.drained, delay(DRAIN_WAIT_MS)]);
    while (this.unwritten.length > 0 || !this.tryWrite(runFiles.exit, JSON.stringify(exit))) {
      await delay(FULL_DISK_RETRY_MS);
    }
    process.exit(0);
  }
}
