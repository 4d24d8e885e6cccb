import { CockpitError } from "../../contract/errors.ts";
import type { Sendable } from "../../contract/handler.ts";
import type { Hook, HookEventName, HookRun } from "../../contract/operations/hooks.ts";
import type { Report, Snapshot } from "../../contract/views.ts";
import type { Environment } from "../../helpers/environment.ts";
import { DocumentStore } from "../../store/database.ts";

const KEPT_RUNS = 1000;

/** What a hook reads on its standard input. Some events add fields. */
export interface HookEvent {
  event: HookEventName;
  eventId: string;
  task: Snapshot | null;
  report: Report | null;
}

export class HookStore extends DocumentStore<Hook, { environment: Environment }> {
  protected readonly table = "hooks";
  protected notFound = (id: string): Error =>
    new CockpitError("hook_not_found", `There is no hook ${id}. See \`cockpit hooks list\`.`);

  /** The hook's past runs are kept. */
  override delete(id: string): void {
    super.delete(id);
    this.database.run("DELETE FROM hook_runs WHERE hook_id = ? AND event IS NOT NULL", id);
  }

  dropWaitingRuns(): void {
    this.database.run("DELETE FROM hook_runs WHERE event IS NOT NULL");
  }

  addRun(run: HookRun, event: Sendable<HookEvent> | null): void {
    const values = [run.id, run.hookId, JSON.stringify(run), event && JSON.stringify(event)];
    this.database.run("INSERT INTO hook_runs VALUES (NULL, ?, ?, ?, ?)", ...values);
    this.database.run("DELETE FROM hook_runs WHERE event IS NULL AND ordinal <= last_insert_rowid() - ?", KEPT_RUNS);
  }

  finishRun(run: HookRun): void {
    this.database.run("UPDATE hook_runs SET body = ?, event = NULL WHERE id = ?", JSON.stringify(run), run.id);
  }

  run(id: string): HookRun | undefined {
    return this.database.document("SELECT body FROM hook_runs WHERE id = ?", id);
  }

  runs(hookId: string | null, limit: number): HookRun[] {
    const sql = "SELECT body FROM hook_runs WHERE ? IS NULL OR hook_id = ? ORDER BY ordinal DESC LIMIT ?";
    return this.database.documents(sql, hookId, hookId, limit);
  }

  pendingRuns(hookId: string): HookRun[] {
    return this.database.documents("SELECT body FROM hook_runs WHERE hook_id = ? AND event IS NOT NULL", hookId);
  }

  pendingRun(id: string): { run: HookRun; event: HookEvent } | undefined {
    const sql = `SELECT json_object('run', json(body), 'event', json(event)) FROM hook_runs
                 WHERE id = ? AND event IS NOT NULL`;
    return this.database.document(sql, id);
  }
}
