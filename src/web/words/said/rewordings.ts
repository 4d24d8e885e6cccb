import type { SentenceReason } from "../../../contract/sentences/index.ts";
import { agents } from "./agents.ts";
import { automation } from "./automation.ts";
import { bounds } from "./bounds.ts";
import { clauses } from "./clauses.ts";
import { endings } from "./endings.ts";
import { landing } from "./landing.ts";
import { leads } from "./leads.ts";
import { tasks } from "./tasks.ts";
import type { Rewording } from "./wording.ts";
import { work } from "./work.ts";

export const rewordings: Record<SentenceReason, Rewording> = {
  ...tasks,
  ...bounds,
  ...agents,
  ...work,
  ...landing,
  ...automation,
  ...endings,
  ...leads,
  ...clauses,
};

/** These tell how a task stands, and so are no longer true once it has moved. */
export const passingReasons: ReadonlySet<string> = new Set<SentenceReason>([
  "queued",
  "queued_behind_approval",
  "queued_behind_question",
  "queued_behind_dialog",
  "answer_queued",
  "mode_unconfirmed",
  "turn_keeps_mode",
  "task_in_turn",
  "task_held",
  "start_failed",
  "task_completed",
  "process_lost",
  "already_running",
  "budget_spent",
  "landing_in_turn",
  "landing_awaits_quota",
]);
