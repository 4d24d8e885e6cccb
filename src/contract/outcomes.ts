// How a digest's outcomes and figures read, in the terminal and in the app.
import type { Digest, DigestTask, DigestWork, Outcome } from "./operations/morning.ts";

export type Tone = "good" | "plain" | "busy" | "warning" | "bad";

export const outcomeLooks = {
  approval: ["Needs approval", "warning"],
  question: ["Has a question", "warning"],
  ask: ["Needs a decision", "warning"],
  budget: ["Budget spent", "warning"],
  stalled: ["Stalled", "warning"],
  cut_off: ["Cut off", "warning"],
  usage_limit: ["Usage limit", "warning"],
  paused: ["Paused", "warning"],
  switched_off: ["Switched off", "warning"],
  failed: ["Failed", "bad"],
  verification_failed: ["Verification failed", "bad"],
  incomplete: ["Incomplete", "bad"],
  landing_failed: ["Did not land", "bad"],
  cancelled: ["Cancelled", "plain"],
  queued: ["Waiting in line", "busy"],
  running: ["Running", "busy"],
  ended: ["Ended, not verified", "plain"],
  verified: ["Verified", "good"],
  landed: ["Landed", "good"],
} as const satisfies Record<Outcome, [string, Tone]>;

/** Whole cents, except that an amount under a cent keeps two digits, so that it does not read as free. */
export function formatCost(usd: number): string {
  const isUnderCent = usd > 0 && usd < 0.01;
  return `$${isUnderCent ? usd.toLocaleString("en-US", { maximumSignificantDigits: 2 }) : usd.toFixed(2)}`;
}

export function formatDuration(seconds: number): string {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.round(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Each task is followed by its children, and each Fleet run by its nodes. */
export function inFamilyOrder({ tasks, runs }: Digest): (DigestWork & Partial<DigestTask>)[] {
  const told = new Set([...tasks, ...runs].map(({ id }) => id));
  const members = new Map<string | undefined, DigestTask[]>();
  for (const task of tasks) {
    const head = [task.parentMasterId, task.fleetRunId].find((id): id is string => told.has(id ?? ""));
    members.set(head, [...(members.get(head) ?? []), task]);
  }
  const withMembers = (work: DigestWork): DigestWork[] => [work, ...(members.get(work.id) ?? []).flatMap(withMembers)];
  return [...(members.get(undefined) ?? []), ...runs].flatMap(withMembers);
}
