// What a task's agent received and ran, and the reports that the task gave.
import { answerTo } from "../jobs.mjs";
import { isKill, isLoss } from "./deaths.mjs";

/** A real agent that is killed may not have saved a prompt that it answered. */
export function* checkDelivery({ number, deaths, retries = 0, mayBeUnseen }, deliveries) {
  const own = deliveries.filter((delivery) => delivery.number === number);
  const repeats = own.filter(({ isRepeat }) => isRepeat).length;
  const times = own.length - repeats;
  if (times > 1 + retries || (own.length === 0 && !mayBeUnseen)) yield `job ${number} reached its agent ${times} times`;
  if (repeats > deaths) yield `job ${number} was taken up again ${repeats} times, after ${deaths} reported deaths`;
}

function* checkJobs({ jobs, refused, agent, strikes }, { deliveries, ran }) {
  for (const job of jobs) {
    // A cancel may overtake its job.
    const mayBeUnseen = job.isCancelled ? job.kind === "hang" || strikes > 0 : agent !== "stand-in" && strikes > 0;
    yield* checkDelivery({ ...job, mayBeUnseen }, deliveries);
    const runs = ran.filter((number) => number === job.number).length;
    if (runs > job.approvals || (runs === 0 && job.owesRun))
      yield `the command of job ${job.number} ran ${runs} times after ${job.approvals} approvals`;
  }
  const arrivals = deliveries.map(({ number }) => number);
  for (const number of refused.filter((one) => arrivals.includes(one))) yield `job ${number} was refused, yet arrived`;
  const own = arrivals.filter((number) => jobs.some((job) => job.number === number));
  if (own.some((number, index) => number < own[index - 1])) yield "its jobs arrived out of order";
}

function gistOf({ cancelled, status, stopReason, message, verification }) {
  // These agents all obey a cancel, so one that had to be forced was killed, or lost on its way.
  if (cancelled) return message.includes("did not confirm") ? "forced" : "cancelled";
  if (status !== "waiting_confirmation") return status;
  // A repair's answer stands in for the job's.
  return stopReason === "turn_ended" ? `ended(${verification ? "verified" : message})` : stopReason;
}

/** The reports that a job owes, as a pattern. A task that no kill has hit owes exactly one sequence. */
function patternFor({ number, kind, isCancelled, deaths }, { strikes, isVerified }) {
  const answered = `ended\\(${isVerified ? "verified" : answerTo(number)}\\) `;
  const approval = kind === "run" ? "approval " : "";
  if (strikes === 0) return approval + (isCancelled ? "cancelled " : answered);
  const tries = `(?:(?:${approval})?error |unknown )*(?:${approval})${deaths > 0 ? "?" : ""}`;
  return tries + (isCancelled ? `(?:cancelled |forced |error |${answered})` : answered);
}

function* checkReports(task) {
  const { jobs, reports, strikes, mayResolve } = task;
  if (reports.some(({ seq }, index) => seq !== index + 1)) yield "its reports are not numbered from 1 without a gap";
  const afterwards = [...(strikes > 0 ? ["error ", "unknown "] : []), ...(mayResolve ? ["ended\\(\\) "] : [])];
  // A turn that resolved conflicts is verified if it is taken up again after its landing.
  if (mayResolve && strikes > 0) afterwards.push("ended\\(verified\\) ");
  const owed = `^${jobs.map((job) => patternFor(job, task)).join("")}(?:${afterwards.join("|")})*completed $`;
  const given = reports.map((report) => `${gistOf(report)} `).join("");
  if (!new RegExp(owed).test(given)) yield `its reports are [${given}], and should fit ${owed}`;
}

function* checkDeaths({ reports, strikes, byHand }) {
  const deaths = reports.filter(({ status }) => status === "error");
  if (deaths.length > strikes) yield `it reported ${deaths.length} deaths, after ${strikes} kills`;
  for (const { message } of deaths.filter((report) => !isKill(report.message))) yield `it failed with: ${message}`;
  if (byHand.length > strikes) yield `it had to be started by hand ${byHand.length} times, after ${strikes} kills`;
}

/** A turn that was being cancelled is not to go on. */
function* checkRecovery({ reports, byHand, jobs }) {
  const cancelled = jobs.filter(({ isCancelled }) => isCancelled).map(({ lastSeq }) => lastSeq);
  for (const { seq, message, messageIds } of reports) {
    if (isLoss(message) && messageIds.length > 0 && byHand.includes(seq) && !cancelled.includes(seq))
      yield `recover --all did not bring it back after report ${seq}`;
  }
}

export function* checkMessages(story) {
  for (const task of story.tasks) {
    const faults = [...checkJobs(task, story), ...checkReports(task), ...checkDeaths(task), ...checkRecovery(task)];
    for (const fault of faults) yield `Task ${task.id}: ${fault}`;
  }
}
