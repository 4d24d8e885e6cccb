// Holds what Cockpit told its users (the account) against what happened (the evidence).
import { answerTo } from "./jobs.mjs";

const timesIn = (list, value) => list.filter((one) => one === value).length;

function reportsOwedFor({ number, kind, decision }) {
  const ending = kind === "hang" || decision === "cancel" ? "cancelled" : `turn_ended: ${answerTo(number)}`;
  return kind === "run" ? ["approval", ending] : [ending];
}

function gistOf({ cancelled, status, stopReason, message }) {
  // These agents all obey a cancel, so one that had to be forced was lost on its way.
  if (cancelled) return message.includes("did not confirm") ? "cancelled by force" : "cancelled";
  if (status === "completed") return status;
  return stopReason === "approval" ? stopReason : `${stopReason}: ${message}`;
}

function* checkJob({ number, kind, decision }, { received, ran }) {
  const deliveries = timesIn(received, number);
  // A cancel may overtake its job.
  if (deliveries > 1 || (deliveries === 0 && kind !== "hang"))
    yield `job ${number} reached its agent ${deliveries} times`;
  const runs = timesIn(ran, number);
  if (runs !== Number(decision === "approve")) yield `the command of job ${number} ran ${runs} times after ${decision}`;
}

function* checkTask({ id, jobs, reports }, evidence) {
  if (!evidence.tasks.includes(id)) yield "it is not listed";
  for (const job of jobs) yield* checkJob(job, evidence);
  const places = jobs.map(({ number }) => evidence.received.indexOf(number)).filter((place) => place !== -1);
  if (places.some((place, index) => place < places[index - 1])) yield "its jobs arrived out of order";
  const owed = [...jobs.flatMap(reportsOwedFor), "completed"].map((gist, index) => `${index + 1} ${gist}`).join(", ");
  const given = reports.map((report) => `${report.seq} ${gistOf(report)}`).join(", ");
  if (given !== owed) yield `its reports are [${given}], and should be [${owed}]`;
}

export function findViolations(account, evidence) {
  const isUnknown = (id) => !account.tasks.some((task) => task.id === id);
  return [
    ...account.tasks.flatMap((task) =>
      [...checkTask(task, evidence)].map((fault) => `Task ${task.id} (${task.agent}): ${fault}`),
    ),
    ...account.refused
      .filter((job) => evidence.received.includes(job))
      .map((job) => `Job ${job} was refused, yet arrived`),
    ...evidence.tasks.filter(isUnknown).map((id) => `Task ${id} exists, and no create answered with it`),
    ...evidence.branches.filter(isUnknown).map((id) => `The branch of ${id} is left, and is no task's`),
    ...evidence.processes.map((pid) => `Process ${pid} is left`),
    ...evidence.folders.map((name) => `The folder ${name} is left`),
    ...(evidence.complaints ? [`The daemon logged: ${evidence.complaints}`] : []),
  ];
}
