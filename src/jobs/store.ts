// Work that was committed and is still to do. It is repeated after a crash, so each job must be safe to repeat.
import type { FailingJob } from "../contract/views.ts";
import type { Database } from "../store/database.ts";

export type StopReason = "landing_cancelled" | "ended_with_daemon" | "hook_ended" | "job_dropped";

export interface JobBody {
  kind: string;
}

export interface NewJob<Body extends JobBody = JobBody> {
  /** The jobs of one lane run one at a time, in the order in which they were added. */
  lane: string;
  /** The id of the task, Fleet run, hook or schedule that shows the job if it keeps failing. */
  subject: string;
  body: Body;
}

export interface Job<Body extends JobBody = JobBody> extends NewJob<Body> {
  id: number;
  /** Why it was cancelled. */
  cancelled: StopReason | null;
  isFailing: boolean;
}

export class JobStore {
  /** Called after the commit that added, cancelled or dropped a job of this lane. */
  onChange: (lane: string) => void = () => {};

  constructor(readonly database: Database) {}

  add<Body extends JobBody>({ lane, subject, body }: NewJob<Body>): void {
    this.database.run("INSERT INTO jobs (lane, subject, body) VALUES (?, ?, ?)", lane, subject, JSON.stringify(body));
    this.announce(lane);
  }

  /** The job still runs, at once and with its signal fired, so that it can put right what it has begun. */
  cancel(subject: string, kind: string, reason: StopReason): void {
    const sql = `UPDATE jobs SET cancelled = ? WHERE subject = ? AND body ->> '$.kind' = ? AND cancelled IS NULL
      RETURNING lane`;
    for (const lane of this.database.column<string>(sql, reason, subject, kind)) this.announce(lane);
  }

  /** Forgets the lane's jobs. One that is running has its signal fired. */
  drop(lane: string): void {
    this.database.run("DELETE FROM jobs WHERE lane = ?", lane);
    this.announce(lane);
  }

  finish(id: number): void {
    this.database.run("DELETE FROM jobs WHERE id = ?", id);
  }

  isEmpty(lane: string): boolean {
    return !this.database.first("SELECT 1 FROM jobs WHERE lane = ? LIMIT 1", lane);
  }

  lanes(): string[] {
    return this.database.column("SELECT lane FROM jobs GROUP BY lane ORDER BY min(id)");
  }

  /** The lane's first job, and those that were cancelled. */
  due(lane: string): Job[] {
    const rows = this.database.all<Omit<Job, "body"> & { body: string }>(
      `SELECT id, lane, subject, body, cancelled, failure IS NOT NULL AS isFailing FROM jobs
       WHERE lane = ?1 AND (cancelled IS NOT NULL OR id = (SELECT min(id) FROM jobs WHERE lane = ?1)) ORDER BY id`,
      lane,
    );
    return rows.map((row) => ({ ...row, body: JSON.parse(row.body), isFailing: Boolean(row.isFailing) }));
  }

  saveFailure(id: number, failure: FailingJob | null): void {
    this.database.run("UPDATE jobs SET failure = ? WHERE id = ?", failure && JSON.stringify(failure), id);
  }

  failureOf(subject: string): FailingJob | null {
    return (
      this.database.document("SELECT failure FROM jobs WHERE subject = ? AND failure IS NOT NULL", subject) ?? null
    );
  }

  private announce(lane: string): void {
    this.database.afterCommit(() => this.onChange(lane));
  }
}
