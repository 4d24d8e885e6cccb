// A landing or an update, as it is stored. Each step is safe to repeat.
import { type Said, withFacts } from "../../contract/sentences/said.ts";
import type { Landing, Verification, Worktree } from "../../contract/views.ts";
import type { WorkspaceId } from "../../core/workspace/workspace.ts";
import type { RawPath } from "../../git/plumbing/checkout.ts";
import type { Environment } from "../../helpers/environment.ts";
import type { Database } from "../../store/database.ts";
import type { Check } from "../../workspaces/checks.ts";

const KEPT_MS = 24 * 60 * 60 * 1000;

export interface LandingResult extends Omit<Landing, "target"> {
  verification?: Verification;
  /** The tip of the worktree's branch, for one that landed. */
  tip?: string;
  /** The files at that tip. */
  tree?: string;
  hasMovedTarget?: true;
}

/** `base` is the target's commit that is being merged, and `before` the branch's own commit before that. */
export type Step =
  | { kind: "wait" }
  | { kind: "commit" }
  | { kind: "merge"; base: string; before: string }
  /** `merged` is what was merged for it. */
  | { kind: "resolve"; base: string; merged?: string; before: string; paths: RawPath[]; messageId: string }
  | { kind: "putBack"; before: string; outcome: LandingResult }
  | { kind: "verify"; base: string; tip: string }
  | { kind: "move"; base: string; tip: string; commit: string; verification?: Verification }
  | { kind: "end"; outcome: LandingResult };

export interface Request {
  kind: "land" | "update";
  /** Null for a Fleet run's branch. */
  taskId: string | null;
  runId?: string;
  /** It is leased until the landing has ended. */
  workspaceId: WorkspaceId;
  /** The message of its commits. */
  name: string;
  worktree: Worktree;
  target: string;
  squashes?: boolean;
  completes?: boolean;
  resolves: boolean;
  check: Check | null;
  environment: Environment;
  hookDepth: number;
}

export interface StoredLanding extends Request {
  id: number;
  step: Step;
  /** How often it had to merge again because someone else moved the target. */
  repeats: number;
  warning?: Said;
  /** Where the task has work that does not land. */
  strays?: Said;
  hasEnded?: true;
  /** The worktree waited only for this landing, and goes after it. */
  releases?: boolean;
}

export class LandingStore {
  constructor(private readonly database: Database) {}

  add(request: Request): StoredLanding {
    this.database.run("DELETE FROM landings WHERE ended_at < ?", Date.now() - KEPT_MS);
    const [id = 0] = this.database.column<number>("INSERT INTO landings (body) VALUES ('') RETURNING id");
    return this.save({ ...request, id, step: { kind: "wait" }, repeats: 0 });
  }

  /** An ended job keeps no environment. */
  save(job: StoredLanding): StoredLanding {
    const body = JSON.stringify(job.hasEnded ? { ...job, environment: {} } : job);
    const endedAt = job.hasEnded ? Date.now() : null;
    this.database.run("UPDATE landings SET ended_at = ?, body = ? WHERE id = ?", endedAt, body, job.id);
    return job;
  }

  get(id: number): StoredLanding | undefined {
    return this.database.document("SELECT body FROM landings WHERE id = ?", id);
  }

  /** In the order in which they were asked for. */
  open(): StoredLanding[] {
    return this.database.documents("SELECT body FROM landings WHERE ended_at IS NULL ORDER BY id");
  }
}

export const ending = (outcome: LandingResult): Step => ({ kind: "end", outcome });

export const blocked = (message: Said): LandingResult => ({ status: "blocked", ...withFacts("message", message) });
