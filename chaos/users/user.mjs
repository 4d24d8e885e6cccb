// One user, for the length of one story. Each story has a folder and logs of its own, so it can be checked as it ends.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { deliveriesTo, linesOf } from "../evidence.mjs";
import { promptFor } from "../jobs.mjs";
import { processesOn } from "../kills/processes.mjs";
import { writeFile } from "../kit.mjs";
import { withPatience } from "../patience.mjs";
import { overHttp } from "./faces.mjs";

export class User {
  startedAt = Date.now();
  /** Each agent task that the story follows. */
  tasks = [];

  constructor(world, dice, { name, agent = "stand-in", face = overHttp }) {
    const folder = join(world.machine.work, `${name}-${++world.lastNumber}`);
    const environment = { ...world.machine.environment, STAND_IN_LOG: join(folder, "stand-in.log") };
    Object.assign(this, { world, dice, agent, face, folder, environment });
    writeFile(this.path("ran"), "");
  }

  path(name) {
    return join(this.folder, name);
  }

  count(activity, times = 1) {
    this.world.activities[activity] = (this.world.activities[activity] ?? 0) + times;
  }

  /** Null for a refusal with one of the codes that a kill can explain. Any other refusal ends the story. */
  async call(route, input, ...explained) {
    const call = `${route} ${JSON.stringify(input)}`;
    const face = route === "recover" ? overHttp : this.face;
    const reply = await withPatience(face(this, route, input), `There was no answer to ${call}`);
    this.world.log(`${this.folder.split("/").at(-1)} ${call.slice(0, 200)}: ${reply.ok ? "done" : reply.code}`);
    if (reply.ok) return reply.data;
    if (explained.includes(reply.code)) return null;
    if (reply.code === "not_done") return this.call(route, input, ...explained);
    throw new Error(`${call}: ${JSON.stringify(reply)}`);
  }

  /** Brings back what every user lost. Only a terminal's command may be left. */
  async recoverAll() {
    const { cutOff } = await this.call("recover", { all: true });
    for (const loss of cutOff) {
      if (loss.resumed) this.count(`recoveries of: ${loss.lost}`);
      else if (loss.lost !== "command") throw new Error(`recover --all left ${JSON.stringify(loss)}`);
    }
  }

  newJob(kind, script) {
    const job = { number: ++this.world.lastNumber, kind, script, ledger: this.path("ran") };
    if (kind === "run" && this.agent !== "stand-in") this.world.ledgers.set(job.number, job.ledger);
    return { ...job, prompt: promptFor(job, this.agent), approvals: 0, deaths: 0 };
  }

  /** What the stand-in does with a message of Cockpit's own, such as a request to repair. */
  reactWith(script) {
    this.environment.TMPDIR = this.folder;
    writeFile(this.path("reaction.json"), JSON.stringify([{ shell: script }]));
  }

  git(folder, ...args) {
    const env = { ...this.environment, GIT_OPTIONAL_LOCKS: "0" };
    return execFileSync("git", args, { cwd: folder, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
  }

  gitLines(folder, ...args) {
    return this.git(folder, ...args)
      .split("\n")
      .filter(Boolean);
  }

  /** A commit's visible files, as text. */
  filesAt(revision) {
    const { repository } = this;
    const names = this.gitLines(repository, "ls-tree", "--name-only", revision).filter((name) => !name.startsWith("."));
    return Object.fromEntries(names.map((name) => [name, `${this.git(repository, "show", `${revision}:${name}`)}\n`]));
  }

  makeRepository(files = {}) {
    this.repository = this.path("repository");
    for (const [name, text] of Object.entries({ readme: "Hello\n", ...files }))
      writeFile(join(this.repository, name), text);
    for (const args of [
      ["init", "--template="],
      ["add", "--all"],
      ["commit", "-m", "First"],
    ])
      this.git(this.repository, ...args);
    return this.repository;
  }

  strikesOn(taskId) {
    return this.world.struck.filter((folder) => folder.startsWith(`runs/${taskId}-`)).length;
  }

  /** What every story is checked for, once its tasks are closed. Branches must be of the given owners. */
  evidence(owners = []) {
    const { repository, world, agent } = this;
    const ids = [...this.tasks.map(({ told }) => told.id), ...owners];
    const list = (...args) => (repository ? this.gitLines(repository, ...args) : []);
    return {
      folder: this.folder,
      tasks: this.tasks.map(({ told }) => ({ ...told, agent, strikes: this.strikesOn(told.id) })),
      deliveries: deliveriesTo(agent, this),
      ran: linesOf(this.path("ran")).map(Number),
      leftovers: [
        ...processesOn(world.machine)
          .filter(({ folder }) => ids.some((id) => folder.includes(id)))
          .map(({ command }) => `process ${command}`),
        ...list("worktree", "list")
          .slice(1)
          .map((line) => `worktree ${line}`),
        ...list("branch", "--format=%(refname:short)")
          .filter((name) => name !== "main" && !ids.some((id) => name.includes(id)))
          .map((name) => `branch ${name}`),
      ],
    };
  }

  tidyUp() {
    rmSync(this.folder, { recursive: true, maxRetries: 3 });
  }
}
