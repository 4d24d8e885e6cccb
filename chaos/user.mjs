// One user of the real CLI, who works through task after task and notes what Cockpit says.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promptFor } from "./jobs.mjs";
import { cliPath } from "./kit.mjs";

const PATIENCE_SECONDS = 120;
const NOT_DONE = ["cockpit_unreachable", "task_create_interrupted"];
const UNKNOWN = ["outcome_unknown", "task_create_outcome_unknown"];
const ALREADY_DONE = ["no_pending_request", "no_turn_in_flight"];

export class User {
  /** `world` has the machine, the daemons and the account that all users write. */
  constructor(world, agent, dice) {
    Object.assign(this, { world, agent, dice });
  }

  async run(words) {
    const { machine, daemons, signal } = this.world;
    await daemons.listening;
    const env = { ...machine.environment, COCKPIT_AUTOSTART: "0" };
    const options = { env, cwd: machine.work, signal, timeout: PATIENCE_SECONDS * 1000 };
    const output = await new Promise((resolve) =>
      execFile(process.execPath, [cliPath, "task", ...words], options, (_error, stdout) => resolve(stdout)),
    );
    return output ? JSON.parse(output) : { code: "no_answer" };
  }

  /** Null when the command says that it did nothing. One that does not know is repeated, as its error advises. */
  async attempt(verb, ...words) {
    let reply = await this.run([verb, ...words]);
    if (NOT_DONE.includes(reply.code)) return null;
    const wasUnknown = UNKNOWN.includes(reply.code);
    while ([...UNKNOWN, ...NOT_DONE].includes(reply.code)) reply = await this.run([verb, ...words]);
    const isDone = reply.ok ? !reply.data.timeout : wasUnknown && ALREADY_DONE.includes(reply.code);
    if (!isDone) throw new Error(`task ${verb} ${words.join(" ")}: ${JSON.stringify(reply)}`);
    const { commands } = this.world.account;
    commands[verb] = (commands[verb] ?? 0) + 1;
    return reply.data ?? {};
  }

  async insist(verb, ...words) {
    return (await this.attempt(verb, ...words)) ?? this.insist(verb, ...words);
  }

  /** A refused job is never sent again, so any trace of it shows that the refusal was false. */
  async submit(kind, command) {
    const { account, ledger } = this.world;
    const job = { number: ++account.lastJob, kind, decision: null };
    const answer = await command(promptFor(job, this.agent, ledger));
    if (answer) return { job, answer };
    account.refused.push(job.number);
    return this.submit(kind, command);
  }

  async create(kind) {
    const { account, repository } = this.world;
    const place = this.dice.pick([
      [],
      ["--directory", "."],
      ...Array(2).fill(["--directory", repository, "--worktree"]),
    ]);
    const { job, answer } = await this.submit(kind, (prompt) =>
      this.attempt(
        "create",
        "--agent-type",
        this.agent,
        "--instruction",
        prompt,
        "--create-key",
        randomUUID(),
        ...place,
      ),
    );
    const task = { id: answer.taskId, agent: this.agent, jobs: [job], reports: [] };
    account.tasks.push(task);
    return task;
  }

  async send(task, kind) {
    const { job } = await this.submit(kind, (prompt) =>
      this.attempt("send", task.id, "--text", prompt, "--key", randomUUID()),
    );
    task.jobs.push(job);
    return job;
  }

  async nextReport(task) {
    const { report, turnRequests } = await this.insist("wait", task.id, "--since", String(task.reports.length));
    if (!report) throw new Error(`Task ${task.id} was completed with no report.`);
    task.reports.push(report);
    return turnRequests;
  }

  /** Sees a job to the end of its turn. */
  async finish(task, job, decisions) {
    if (job.kind === "hang") await this.insist("cancel", task.id);
    if (job.kind === "run") {
      const [request] = await this.nextReport(task);
      if (!request) throw new Error(`Task ${task.id} asks for no approval: ${JSON.stringify(task.reports.at(-1))}`);
      job.decision = this.dice.pick(decisions);
      await this.insist(job.decision, task.id, ...(job.decision === "cancel" ? [] : ["--request", request.requestId]));
    }
    await this.nextReport(task);
  }

  async doTask(rounds) {
    const { dice } = this;
    const anyKind = () => dice.pick(["say", "run", "run", "hang"]);
    const task = await this.create(anyKind());
    for (let round = 0; round < rounds; round++) {
      const first = round === 0 ? task.jobs[0] : await this.send(task, anyKind());
      // A cancel would hold the queue, so only a job that is not cancelled has another sent behind it.
      const behind = first.kind !== "hang" && dice.below(2) === 0 && (await this.send(task, "say"));
      await this.finish(task, first, ["approve", "approve", "deny", ...(behind ? [] : ["cancel"])]);
      if (behind) await this.finish(task, behind);
      if (this.world.isOver) break;
    }
    const { latestReportSeq } = await this.insist("complete", task.id);
    while (task.reports.length < latestReportSeq) await this.nextReport(task);
  }

  /** A real agent is slow to start, so its tasks are longer. */
  async work() {
    do await this.doTask(this.agent === "stand-in" ? 1 + this.dice.below(2) : 4 + this.dice.below(8));
    while (!this.world.isOver);
  }
}
