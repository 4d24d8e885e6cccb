import { randomBytes, randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Call, Handlers } from "../../contract/handler.ts";
import type { Output } from "../../contract/operations/index.ts";
import type { Media } from "../../contract/views.ts";
import { inherit, newTask, start } from "../../core/lifecycle.ts";
import type { Task, TaskId } from "../../core/task.ts";
import { KeyedLock } from "../../helpers/keyed-lock.ts";
import { Git } from "../../workspace/git.ts";
import { copyMedia } from "../../workspace/media.ts";
import { addWorktree } from "../../workspace/worktrees.ts";
import { type Transaction, transact } from "../commit/transaction.ts";
import { gitEnvironmentOf, type Leftovers, withUndo } from "../commit/undo-log.ts";
import { type CreateInput, fingerprintOf } from "../creation/input.ts";
import { type CreationPlan, planCreation } from "../creation/plan.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { answerFor } from "./common.ts";

type Created = Output<"task.create">;

const scopedKey = ({ caller }: Call, key: string): string => `${caller ?? "user"}/${key}`;

function unusedId({ records }: Services): TaskId {
  for (;;) {
    const id = randomBytes(4).toString("hex");
    if (!records.tasks.get(id)) return id;
  }
}

const createdAnswer = (task: Task, ...warnings: (string | undefined)[]): Created => ({
  ...answerFor(task, ...warnings),
  smartRouting: task.routing ?? undefined,
});

function replay(services: Services, key: string, input?: CreateInput): Created | null {
  const earlier = services.records.tasks.findByCreateKey(key);
  if (!earlier) return null;
  const differs = input && earlier.fingerprint !== fingerprintOf(input);
  const warning = differs
    ? "This create key was used with other input, which stands; the new input was ignored."
    : undefined;
  return { ...createdAnswer(findTask(services, earlier.taskId), warning), replayed: true };
}

function leftoversOf({ blueprint, inputs, media, worktreePlan }: CreationPlan, mediaFolder: string): Leftovers {
  const { workplace } = blueprint;
  const isOwnFolder =
    workplace.kind === "temporary" || (workplace.kind === "managed" && workplace.purpose !== "master");
  return {
    folders: [...(isOwnFolder ? [blueprint.directory] : []), ...(media.length > 0 ? [mediaFolder] : [])],
    worktree: worktreePlan && { worktree: worktreePlan.worktree, gitEnvironment: gitEnvironmentOf(inputs.environment) },
  };
}

function store(
  transaction: Transaction,
  { blueprint, inputs, forkSource }: CreationPlan,
  fleetRunId: string | null,
  text: string | undefined,
  media: Media[],
): void {
  const { records, projects } = transaction.context;
  const { id, parentId, projectId } = blueprint;
  const instructionId = text === undefined ? null : randomUUID();
  // Either may have been removed during the slow steps.
  const links = {
    parentId: parentId && transaction.task(parentId).id,
    projectId: projects.withId(projectId)?.id ?? null,
  };
  transaction.add(newTask({ ...blueprint, ...links, instructionId, fleetRunId }, Date.now()));
  records.tasks.updateInputs(id, inputs);
  if (instructionId) records.messages.add(id, instructionId, { text: text ?? "", media });
  if (forkSource) {
    records.conversation.copy(forkSource.id, id);
    transaction.apply(id, (change) => inherit(change, transaction.task(forkSource.id)));
  }
  transaction.apply(id, start);
}

async function create(services: Services, input: CreateInput, call: Call, key: string): Promise<Created> {
  const id = unusedId(services);
  const plan = await planCreation(services, input, call, id);
  const { blueprint, inputs, worktreePlan } = plan;
  const mediaFolder = join(services.paths.media, id, "first");
  await withUndo(services, leftoversOf(plan, mediaFolder), async (keep) => {
    if (blueprint.workplace.kind === "temporary") await mkdir(blueprint.directory, { mode: 0o700 });
    if (blueprint.workplace.kind === "managed")
      services.managedFolders.furnish(blueprint.workplace.purpose, blueprint.directory);
    if (worktreePlan)
      await addWorktree(new Git("/", inputs.environment), worktreePlan, worktreePlan.worktree.baseCommit);
    const media = await copyMedia(plan.media, mediaFolder);
    transact(services, (transaction) => {
      store(transaction, plan, call.fleetRunId ?? null, input.instruction, media);
      services.records.tasks.saveCreateKey(id, key, fingerprintOf(input));
      keep();
    });
  });
  return createdAnswer(findTask(services, id), ...plan.warnings);
}

export function createHandlers(services: Services): Handlers<"task.create" | "task.lookup"> {
  // A key is reserved before any slow step, and a repeat or a look-up waits for it.
  const reservations = new KeyedLock();
  return {
    "task.create"(input, call) {
      const key = scopedKey(call, input.createKey ?? randomUUID());
      return reservations.hold(key, async () => replay(services, key, input) ?? create(services, input, call, key));
    },
    "task.lookup"({ createKey }, call) {
      const key = scopedKey(call, createKey);
      return reservations.hold(key, async () => replay(services, key));
    },
  };
}
