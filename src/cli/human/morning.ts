// The digest and `recover`, as a person reads them.

import type { Digest, DigestTask, DigestWork, Loss, Need, Spending } from "../../contract/operations/morning.ts";
import { formatCost, formatDuration, inFamilyOrder, outcomeLooks } from "../../contract/outcomes.ts";
import { literal } from "../../helpers/text.ts";
import { toneColours } from "./state.ts";
import { counted, oneLine, paint, shorten, table, terminalWidth, type Views } from "./text.ts";

export const localTime = (time: string): string =>
  new Date(time).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" });

const indented = (text: string): string => `    ${shorten(oneLine(text), terminalWidth() - 4)}`;

function headline({ id, name, outcome }: Need | DigestWork, prefix = ""): string {
  const [words, tone] = outcomeLooks[outcome];
  const title = shorten(prefix + oneLine(name), Math.max(20, terminalWidth() - id.length - words.length - 6));
  return `  ${id}  ${paint(toneColours[tone], words)}  ${title}`;
}

const prefixes = { task: "", run: "Fleet ", autorun: "Schedule " };

function describeNeed(need: Need): string {
  const { kind, outcome, detail, next } = need;
  // A request that does not fit this line must be read in full with `task get` before it is approved.
  const isWhole = outcome !== "approval" || indented(literal(detail ?? "")) === `    ${detail}`;
  const command = isWhole ? next : `cockpit task get ${need.id}`;
  return [
    headline(need, prefixes[kind]),
    ...(detail ? [indented(detail)] : []),
    paint("dim", `    Next: ${command}`),
  ].join("\n");
}

const verdicts = { passed: "verification passed", failed: "verification failed", stale: "changed since verified" };

function factsOf(work: DigestWork & Partial<DigestTask>): string[] {
  const { agentType, verification, changes, landed, seconds, costUsd } = work;
  const files = changes?.files
    ? `${counted(changes.files, "file")} +${changes.additions} -${changes.deletions}`
    : "no changes";
  return [
    agentType,
    verification && verdicts[verification.problem ? "failed" : verification.status],
    changes && files,
    landed !== null && (landed ? "landed" : "not landed"),
    formatDuration(seconds),
    costUsd !== null && formatCost(costUsd),
  ].filter((fact) => typeof fact === "string");
}

function describeWork(work: DigestWork, prefix: string, isToldAbove: boolean): string {
  const texts = [isToldAbove ? "" : work.detail, work.answer].flatMap((text) => (text ? [indented(text)] : []));
  return [headline(work, prefix), ...texts, paint("dim", `    ${factsOf(work).join(" · ")}`)].join("\n");
}

const spendingCells = ({ seconds, tokens, costUsd }: Spending): string[] => [
  formatDuration(seconds),
  tokens?.toLocaleString("en") ?? "not reported",
  costUsd === null ? "not reported" : formatCost(costUsd),
];

function describeDigest(digest: Digest): string {
  const { since, needsPerson, totals } = digest;
  const isToldAbove = ({ id }: DigestWork): boolean => needsPerson.some((need) => need.id === id);
  const work = inFamilyOrder(digest).map((one) => {
    const prefix = one.parentMasterId || one.fleetRunId ? "↳ " : prefixes[one.agentType ? "task" : "run"];
    return describeWork(one, prefix, isToldAbove(one));
  });
  const section = (title: string, parts: string[]): string => [paint("bold", title), ...parts].join("\n");
  const rows = totals.map((total) => [total.agentType, String(total.tasks), ...spendingCells(total)]);
  return [
    needsPerson.length > 0 ? section("Needs you", needsPerson.map(describeNeed)) : "Nothing needs you.",
    work.length > 0 ? section(`Since ${localTime(since)}`, work) : `No task has worked since ${localTime(since)}.`,
    ...(rows.length > 0 ? [table(["AGENT", "TASKS", "TIME", "TOKENS", "COST"], rows)] : []),
  ].join("\n\n");
}

function lostWork({ lost, queued, nodes }: Loss): string {
  const what = {
    turn: "its turn",
    start: "its start",
    queue: "",
    wait: "its wait",
    command: "its command",
    nodes: nodes.join(", "),
  };
  return [what[lost], queued > 0 && counted(queued, "queued message")].filter(Boolean).join(", ");
}

function describeLosses({ cutOff }: { cutOff: Loss[] }): string {
  if (cutOff.length === 0) return "Nothing was cut off.";
  const rows = cutOff.map((loss) => [
    loss.id,
    prefixes[loss.kind] + loss.name,
    lostWork(loss),
    loss.resumed ? ({ text: "resumed", colour: "green" } as const) : ({ text: "cut off", colour: "yellow" } as const),
  ]);
  const canResume = cutOff.some(({ resumed, problem }) => !resumed && !problem);
  return [
    table(["ID", "NAME", "LOST", "STATE"], rows),
    ...cutOff.flatMap(({ id, problem }) => (problem ? [`${id}: ${oneLine(problem)}`] : [])),
    ...(canResume ? [paint("dim", "Next: cockpit recover --all")] : []),
  ].join("\n");
}

export const morningViews: Views = { digest: describeDigest, recover: describeLosses };
