import { limits } from "../../contract/limits.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { fail } from "../../core/failures.ts";
import { isCurrentRun } from "../../core/task.ts";
import { formatBytes, KB } from "../../helpers/bytes.ts";
import { LineSplitter, parseObject } from "../../helpers/lines.ts";
import { readJournal } from "../../keeper/journal.ts";
import { transact } from "../commit/transaction.ts";
import type { Context } from "../context.ts";
import type { AgentRun } from "../records.ts";
import { isCurrent, stepAgent } from "../turns/adapter-driver.ts";
import { logFrames } from "./frame-log.ts";
import type { KeeperLink } from "./keeper-link.ts";
import { scheduleRead } from "./read-scheduler.ts";

const BATCH_BYTES = 256 * KB;

/** Feeds an agent's journal to its adapter. Each batch is committed with the offset that it reached. */
export class AgentReader {
  private lines = new LineSplitter();
  committed: number;

  constructor(
    private readonly context: Context,
    private readonly run: AgentRun,
    private readonly folder: string,
    private readonly link: KeeperLink,
  ) {
    this.committed = run.offset;
  }

  /** How far it has read, which may be into a line. */
  get offset(): number {
    return this.committed + this.lines.pendingBytes;
  }

  /** Reads one batch, and says whether there may be more. */
  read(): Promise<boolean> {
    return scheduleRead(() => this.readNow());
  }

  private readNow(): boolean {
    const { offset } = this;
    const bytes = readJournal(this.folder, offset, BATCH_BYTES);
    if (bytes.length === 0 || !isCurrentRun(this.context.records.tasks.get(this.run.taskId), this.run.id)) return false;
    const lines = this.lines.push(bytes);
    const reached = offset + bytes.length - this.lines.pendingBytes;
    try {
      if (lines.length > 0) this.commit(lines, reached);
      else if (this.lines.pendingBytes > limits.agentLineBytes) this.giveUp();
    } catch (error) {
      // The next try starts again from what is committed.
      this.lines = new LineSplitter();
      throw error;
    }
    this.committed = reached;
    // Even a line that changes nothing may have an answer to send, or show that the agent is alive.
    this.context.notifier.announce(this.run.taskId);
    return true;
  }

  private commit(lines: string[], offset: number): void {
    transact(this.context, (transaction) => {
      const run = transaction.run(this.run.id);
      if (run?.kind !== "agent") return;
      logFrames(this.context, run.taskId, "agent", lines);
      for (const frame of lines.map(parseObject)) if (frame) stepAgent(transaction, run, { kind: "frame", frame });
      run.offset = offset;
      this.context.records.runs.dropInputsUpTo(run.id, this.link.status?.lastInput ?? 0);
    });
  }

  /** The line might have been a request or the turn's end, so it cannot just be skipped. */
  private giveUp(): void {
    const cause = sentence("line_too_long", { limit: formatBytes(limits.agentLineBytes) });
    transact(
      this.context,
      (transaction) =>
        isCurrent(transaction, this.run) && transaction.apply(this.run.taskId, (change) => fail(change, cause)),
    );
  }
}
