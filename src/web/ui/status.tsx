// A state is shown by its shape and label, and not by colour alone.
import {
  Bell,
  Circle,
  CircleCheck,
  CircleDot,
  CircleHelp,
  CirclePause,
  CircleSlash,
  CircleX,
  Clock,
  Hourglass,
  LoaderCircle,
  type LucideIcon,
  ShieldAlert,
  SquareChevronRight,
  Wallet,
} from "lucide-react";
import type { ReactElement } from "react";
import { type Alert, attentionOf } from "../../contract/attention.ts";
import type { NodeStatus, RunStatus } from "../../contract/operations/fleet-views.ts";
import type { Tone } from "../../contract/outcomes.ts";
import type { Snapshot } from "../../contract/views.ts";
import { type Phrase, t } from "../words/index.ts";
import { alertPhrases } from "../words/notification.ts";

export type State =
  | Alert["kind"]
  | NodeStatus
  | RunStatus
  | "ready"
  | "needsResume"
  | "denied"
  | "rejected"
  | "cancelled"
  | "underWay"
  | "queued"
  | "started"
  | "missed";

const looks: Record<State, [LucideIcon, Tone, Phrase]> = {
  approval: [ShieldAlert, "warning", alertPhrases.approval],
  question: [CircleHelp, "warning", alertPhrases.question],
  ask: [CircleHelp, "warning", alertPhrases.ask],
  prompt: [SquareChevronRight, "plain", alertPhrases.prompt],
  budget: [Wallet, "warning", alertPhrases.budget],
  stalled: [Hourglass, "warning", alertPhrases.stalled],
  error: [CircleX, "bad", alertPhrases.error],
  limit: [Hourglass, "warning", alertPhrases.limit],
  unlanded: [CircleX, "bad", alertPhrases.unlanded],
  unverified: [CircleX, "bad", alertPhrases.unverified],
  switchedOff: [CircleSlash, "bad", alertPhrases.switchedOff],
  unstarted: [CircleX, "bad", alertPhrases.unstarted],
  notice: [Bell, "busy", alertPhrases.notice],
  result: [CircleDot, "good", alertPhrases.result],
  running: [LoaderCircle, "busy", "Running"],
  queued: [Clock, "plain", "Waiting in line"],
  started: [CircleDot, "busy", "Started"],
  missed: [CircleSlash, "warning", "Missed"],
  ready: [Circle, "plain", "Ready"],
  needsResume: [CirclePause, "plain", "Needs resuming"],
  completed: [CircleCheck, "good", "Completed"],
  pending: [Circle, "plain", "Pending"],
  paused: [CirclePause, "warning", alertPhrases.paused],
  failed: [CircleX, "bad", alertPhrases.failed],
  interrupted: [CirclePause, "warning", "Interrupted"],
  stopped: [CircleSlash, "plain", "Stopped"],
  underWay: [CircleDot, "busy", "Under way"],
  denied: [CircleSlash, "warning", "Denied"],
  rejected: [CircleSlash, "warning", "Rejected"],
  cancelled: [CircleSlash, "plain", "Cancelled"],
  skipped: [CircleSlash, "plain", "Skipped"],
  excluded: [CircleSlash, "plain", "Excluded"],
};

export const isState = (word: string): word is State => Object.hasOwn(looks, word);

export const labelOf = (state: State): string => t(looks[state][2]);

export const toneOf = (state: State): string => `tone-${looks[state][1]}`;

/** An error or a limit stays the task's state after it is dismissed. A result is shown only until it is read. */
export function stateOfTask(task: Snapshot, readSeq: number | undefined): State {
  const attention = attentionOf(task);
  if (attention && attention !== "result") return attention;
  if (task.hasPendingAsk) return "ask";
  if (task.queuePosition !== null) return "queued";
  if (task.budgetReached && task.status === "waiting_confirmation") return "budget";
  if (task.status === "running" || task.status === "completed") return task.status;
  if (task.needsResume) return "needsResume";
  return task.stopReason === "terminal_prompt" ? "prompt" : (attentionOf(task, readSeq) ?? "ready");
}

export function StateIcon({ state }: { state: State }): ReactElement {
  const [Icon, , phrase] = looks[state];
  return <Icon className={`state-icon ${toneOf(state)} is-${state}`} role="img" aria-label={t(phrase)} />;
}

export function StateBadge({ state }: { state: State }): ReactElement {
  const [Icon, , phrase] = looks[state];
  return (
    <span className={`badge ${toneOf(state)}`}>
      <Icon className={`is-${state}`} aria-hidden />
      {t(phrase)}
    </span>
  );
}
