// A run's worktrees. Each action here can be repeated after a crash at any point.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { HomePaths } from "../../../contract/home.ts";
import { sentence } from "../../../contract/sentences/index.ts";
import { commitEverything } from "../../../git/commit.ts";
import { Git, withRetries } from "../../../git/git.ts";
import { addWorktree, discardWorktree, type WorktreePlan } from "../../../git/worktrees.ts";
import { KeyedLock } from "../../../helpers/keyed-lock.ts";
import { forgetScript, runScript } from "../../../tasks/index.ts";
import { confinementOfRun } from "../sandbox.ts";
import { commandsOfRun, folderOfRun, type Job } from "./job.ts";

export const COMMAND_SECONDS = 30 * 60;

const worktreeLock = new KeyedLock();

/** A run's worktrees are this path, and those that add a node's name to it. */
export const worktreePathOf = ({ worktrees }: HomePaths, runId: string): string => join(worktrees, `fleet-${runId}`);

async function setUp({ runs, run, plan, environment, signal }: Job, { worktree, recipe }: WorktreePlan): Promise<void> {
  if (!recipe.setup) return;
  const { paths } = runs.services;
  const folder = join(commandsOfRun(paths, run.id), basename(worktree.path));
  const command = {
    folder,
    script: recipe.setup,
    directory: worktree.path,
    environment,
    seconds: COMMAND_SECONDS,
    sparesLeftovers: true,
    confinement: confinementOfRun(runs.services, run.id, plan, worktree),
  };
  try {
    const { problem, output } = await runScript(paths, command, signal);
    if (problem)
      throw new Error(
        `${sentence("program_ended", { program: "The worktree's setup command", how: problem })}\n${output}`.trim(),
      );
  } catch (error) {
    await forgetScript(folder);
    throw error;
  }
}

function ensure(job: Job, plan: WorktreePlan, startPoint: string): Promise<void> {
  const { path } = plan.worktree;
  const git = new Git("/", job.environment);
  async function once(stage: string, work: () => Promise<void>): Promise<void> {
    const marker = join(folderOfRun(job.runs.services.paths, job.run.id), `${basename(path)}.${stage}`);
    if (existsSync(marker)) return;
    job.signal.throwIfAborted();
    await work();
    mkdirSync(dirname(marker), { recursive: true, mode: 0o700 });
    writeFileSync(marker, "", { flush: true });
  }
  return worktreeLock.hold(path, async () => {
    await once("added", () =>
      withRetries(async () => {
        // The branch stays: in a restored home, it holds the work of the nodes before.
        await discardWorktree(git, plan.worktree, true);
        await addWorktree(git, plan, startPoint);
      }),
    );
    await once("ready", () => setUp(job, plan));
  });
}

/** Makes the worktree that the step works in. Null outside a repository. */
export async function worktreeFor(job: Job, isIsolated: boolean): Promise<WorktreePlan | null> {
  const shared = job.plan.workspace;
  if (!shared) return null;
  await ensure(job, shared, shared.worktree.baseCommit);
  if (!isIsolated) return shared;
  const { path, branch } = shared.worktree;
  const { key, item } = job.step;
  const suffix = item === undefined ? key : key.replace(/\.(\d+)$/, "-$1");
  const worktree = { ...shared.worktree, path: `${path}-${suffix}`, branch: `${branch}-${suffix}` };
  const own = { ...shared, worktree, directory: join(worktree.path, relative(path, shared.directory)) };
  await ensure(job, own, branch);
  return own;
}

/** Commits what the agent left, and returns the files that have changed since it began. */
export function keepWork({ environment, run, step }: Job, { worktree }: WorktreePlan): Promise<string[]> {
  const git = new Git(worktree.path, environment);
  const base = step.origin?.commit;
  return worktreeLock.hold(worktree.path, async () => {
    const { commit } = await withRetries(() => commitEverything(git, `Fleet ${run.name}: ${step.key}`));
    return !base || base === commit ? [] : git.entries("diff-tree", "-r", "--name-only", "-z", base, commit);
  });
}
