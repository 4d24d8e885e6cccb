// A user's hand on one agent task: gives it jobs, sees each to its end through any death, and notes what Cockpit says.
import { randomUUID } from "node:crypto";
import { until } from "../patience.mjs";

const WAIT_SECONDS = 3;
const NO_PROCESS = "invalid_task_state";

export class Task {
  constructor(user, id, job, refused = []) {
    this.user = user;
    this.id = id;
    /** `byHand` has the reports after which `recover --all` did not bring the task back. */
    this.told = { id, jobs: [job], refused, reports: [], byHand: [] };
    user.tasks.push(this);
    user.world.taskIds.add(id);
    user.count(`tasks of: ${user.agent}`);
  }

  /** A refused job is never sent again, so any trace of it shows that the refusal was false. */
  static async create(user, kind, options, script) {
    for (const refused = []; ; ) {
      const job = user.newJob(kind, script);
      const input = { agentType: user.agent, instruction: job.prompt, createKey: randomUUID(), ...options };
      const answer = await user.call("task.create", input, "not_done");
      if (answer) return Object.assign(new Task(user, answer.taskId, job, refused), { directory: answer.directory });
      refused.push(job.number);
    }
  }

  call(verb, input, ...explained) {
    return this.user.call(`task.${verb}`, { taskId: this.id, ...input }, ...explained);
  }

  async send(kind, script) {
    for (; ; await this.revive()) {
      const job = this.user.newJob(kind, script);
      const isSent = await this.call("send", { text: job.prompt, key: randomUUID() }, "not_done", NO_PROCESS);
      if (isSent) return this.told.jobs.push(job) && job;
      this.told.refused.push(job.number);
    }
  }

  /** Returns the snapshot if `recover --all` has left the task just as it stood. */
  async recover() {
    const before = await this.call("get");
    if (before.status === "running") return null;
    await this.user.recoverAll();
    const after = await this.call("get");
    return after.status !== "running" && after.latestReportSeq === before.latestReportSeq ? { before, after } : null;
  }

  /** What `recover` does not count as cut off is started as its report advises. */
  async revive() {
    const { before, after } = (await this.recover()) ?? {};
    const verb = before?.startFailed ? "retry-start" : before?.needsResume && "resume";
    if (!verb || !(after.startFailed || after.needsResume)) return;
    if (!(await this.call(verb, {}, NO_PROCESS))) return;
    this.told.byHand.push(after.latestReportSeq);
    this.user.count(`starts by hand: ${verb}`);
  }

  /** Null if none comes soon. A queue that is cut off between two turns makes no report, and only `recover` shows it. */
  async waitBriefly() {
    const { reports } = this.told;
    const answer = await this.call("wait", { since: reports.length, timeout: WAIT_SECONDS });
    if (answer.report) return reports.push(answer.report) && answer;
    const { after } = (await this.recover()) ?? {};
    if (after?.latestReportSeq !== reports.length) return null;
    throw new Error(`Task ${this.id} owes a report, stands still, and \`recover\` does not list it.`);
  }

  /** Null if `isOver` says so first. */
  async nextReport(isOver = () => false) {
    const look = async () => (await isOver()) || this.waitBriefly();
    const answer = await until(look, `Task ${this.id} gave no report after ${this.told.reports.length}.`);
    return answer === true ? null : answer;
  }

  async readUpTo({ latestReportSeq }) {
    while (this.told.reports.length < latestReportSeq) await this.nextReport();
  }

  /** False if the turn was lost first. */
  async cancel(job) {
    const answer = await this.call("cancel", {}, "no_turn_in_flight");
    if (!answer) return false;
    const read = this.told.reports.length;
    await this.readUpTo(answer);
    job.deaths += this.told.reports.slice(read).filter(({ status }) => status === "error").length;
    Object.assign(job, { isCancelled: true, owesRun: false, lastSeq: answer.latestReportSeq });
    // After a death the job may still be in the queue, which a cancel only holds.
    if (this.user.strikesOn(this.id) > 0) await this.call("queue", { clear: true });
    this.user.count("cancels");
    return true;
  }

  async decide(job, decision, { requestId }) {
    if (!(await this.call(decision, { request: requestId }, "no_pending_request"))) return;
    job.owesRun = decision === "approve";
    job.approvals += Number(job.owesRun);
    this.user.count(decision === "approve" ? "approvals" : "denials");
  }

  /** Sees a job to the end of its turn. Returns the report of that, unless it is cancelled. */
  async finish(job = this.told.jobs[0], decisions = []) {
    this.user.count(`messages to: ${this.user.agent}`);
    for (;;) {
      const { report, turnRequests } = (await this.nextReport(() => job.kind === "hang" && this.cancel(job))) ?? {};
      if (!report || report.stopReason === "turn_ended") return report;
      if (report.status === "error") {
        Object.assign(job, { deaths: job.deaths + 1, owesRun: false });
        await this.revive();
      } else if (report.stopReason === "approval" && turnRequests.length > 0) {
        const decision = this.user.dice.pick(decisions);
        if (decision !== "cancel") await this.decide(job, decision, turnRequests[0]);
        else if (await this.cancel(job)) break;
      }
    }
  }

  async do(script) {
    return this.finish(await this.send("say", script));
  }

  async complete() {
    const answer = await this.call("complete");
    await this.readUpTo(answer);
    return answer;
  }
}
