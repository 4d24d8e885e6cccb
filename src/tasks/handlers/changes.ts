import { isAbsolute, normalize, relative } from "node:path";
import { invalidArgument } from "../../contract/errors.ts";
import type { Call, Handlers } from "../../contract/handler.ts";
import type { CheckedInput, Output } from "../../contract/operations/index.ts";
import type { ChangedFile } from "../../contract/views.ts";
import type { Task } from "../../core/task.ts";
import { isInside } from "../../helpers/paths.ts";
import { joinSentences } from "../../helpers/text.ts";
import type { Committed } from "../../workspace/commit.ts";
import { changedFiles, diffText } from "../../workspace/diff.ts";
import { leftOutWarning, shownLeftOut } from "../../workspace/files.ts";
import type { Checkout } from "../../workspace/plumbing/checkout.ts";
import { shown } from "../../workspace/plumbing/paths.ts";
import { type Sides, withTaskSides, withTurnSides } from "../checkpoints/compare.ts";
import { environmentOf } from "../environment.ts";
import { findTask } from "../find.ts";
import { commitWork } from "../folders/commit-work.ts";
import type { Services } from "../services.ts";
import { answerFor } from "./common.ts";

type Diff = Omit<Output<"task.diff">, "taskId">;

/** A checkpoint that is due may decide what the task's work is. */
async function findSettledTask(services: Services, reference: string, call: Call): Promise<Task> {
  await services.supervisor.settled([findTask(services, reference).id], call.signal);
  return findTask(services, reference);
}

function fromTop(top: string, given: string): string {
  const path = normalize(isAbsolute(given) ? relative(top, given) : given).replace(/\/$/, "");
  if (path.split("/")[0] !== "..") return path;
  throw invalidArgument(`${given} is outside the repository. Give --path as \`files\` names it, from the top.`);
}

/** A tree does not show what has changed inside a submodule. */
const submoduleRow = (path: string): ChangedFile => ({
  ...{ path, additions: 0, deletions: 0 },
  ...{ status: "modified", isBinary: false, renamedFrom: null },
});

async function diffOf(checkout: Checkout, sides: Sides, input: CheckedInput<"task.diff">): Promise<Diff> {
  const paths = input.path?.map((path) => fromTop(checkout.git.folder, path));
  const comparison = { from: sides.from, to: sides.to, paths };
  const [files, diff] = await Promise.all([
    changedFiles(checkout, comparison),
    diffText(checkout, comparison, input.stat ?? false),
  ]);
  const leftOut = sides.leftOut.filter(
    ({ path }) => paths?.some((asked) => isInside(`/${shown(path)}`, `/${asked}`)) ?? true,
  );
  const submodules = leftOut.filter(({ why }) => why === "submodule").map(({ path }) => shown(path));
  const unlisted = input.turn ? [] : submodules.filter((path) => !files.some((file) => file.path === path));
  return {
    baseCommit: sides.baseCommit,
    tree: sides.tree,
    files: [...files, ...unlisted.map(submoduleRow)],
    leftOut: shownLeftOut(leftOut),
    diff,
    warning: joinSentences(leftOutWarning("Not in this diff", leftOut), sides.warning),
  };
}

export const changeHandlers = (services: Services): Handlers<"task.diff" | "task.commit"> => ({
  async "task.diff"(input, call) {
    const { turn, uncommitted = false } = input;
    if (turn && uncommitted) throw invalidArgument("--turn and --uncommitted conflict. Give one of them.");
    const task = await findSettledTask(services, input.taskId, call);
    const environment = await environmentOf(services, task, call);
    const use = (checkout: Checkout, sides: Sides): Promise<Diff> => diffOf(checkout, sides, input);
    const diff = await (turn
      ? withTurnSides(services, task, environment, turn === "last" ? task.turnCount : Number(turn), use)
      : withTaskSides(services, task, environment, uncommitted, use));
    return { taskId: task.id, ...diff };
  },
  async "task.commit"(input, call) {
    const { warnings, ...committed } = await call.onceSlowly<Committed>(async (commit) => {
      const task = await findSettledTask(services, input.taskId, call);
      const result = await commitWork(services, task, await environmentOf(services, task, call), input);
      if (!result.committed) result.warnings.unshift("There was nothing to commit; this is the present commit.");
      return commit(() => result);
    });
    return { ...answerFor(findTask(services, input.taskId), ...(warnings ?? [])), ...committed };
  },
});
