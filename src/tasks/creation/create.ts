import { randomBytes, randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { callingTask, type Once, type Requester } from "../../contract/handler.ts";
import type { Said } from "../../contract/sentences/said.ts";
import type { Media } from "../../contract/views.ts";
import { type Bookmark, bookmarkOf, lastingBookmarkOf } from "../../core/task/bookmark.ts";
import { inherit, newTask, start } from "../../core/task/lifecycle.ts";
import type { TaskId } from "../../core/task/task.ts";
import { made } from "../../core/workspace/workspace.ts";
import { Git } from "../../git/git.ts";
import { copyMedia } from "../../git/media.ts";
import { KeyedLock } from "../../helpers/concurrency.ts";
import { checkOutWorktree, whileMaking } from "../../workspaces/make.ts";
import { checkAdmission, reviewBudgets } from "../bounds/budgets.ts";
import { leaseWorkspace } from "../commands.ts";
import { transact } from "../commit/transaction.ts";
import { withUndo } from "../commit/undo-log.ts";
import type { Transaction } from "../context.ts";
import type { Services } from "../services.ts";
import { copySourceFiles, type Fork, inheritRecords } from "./fork.ts";
import { type CreateInput, fingerprintOf } from "./input.ts";
import { type CreationPlan, planCreation } from "./plan.ts";

export interface Created {
  taskId: TaskId;
  warnings: (Said | undefined)[];
  /** The create key had made this task already. */
  replayed?: true;
}

/** Writes the conversation that a new task begins with, and returns the moment from which the task goes on. */
export type Past = (transaction: Transaction, id: TaskId) => Bookmark;

/** A key is reserved before any slow step, and a repeat or a look-up waits for it. */
const reservations = new KeyedLock();

const scopedKey = (requester: Requester, key: string): string => `${callingTask(requester) ?? "user"}/${key}`;

function unusedId({ records }: Services): TaskId {
  for (;;) {
    const id = randomBytes(4).toString("hex");
    if (!records.workspaces.get(id)) return id;
  }
}

function replay(services: Services, key: string, input?: CreateInput): Created | null {
  const earlier = services.records.tasks.findByCreateKey(key);
  if (!earlier) return null;
  const differs = input && earlier.fingerprint !== fingerprintOf(input);
  const warning = differs
    ? "This create key was used with other input, which stands; the new input was ignored."
    : undefined;
  return { taskId: earlier.taskId, warnings: [warning], replayed: true };
}

const pastOf =
  ({ source, bookmark: chosen }: Fork): Past =>
  (transaction, id) => {
    const bookmark = chosen ?? bookmarkOf(transaction.task(source.id));
    transaction.context.records.conversation.copy(source.id, id, bookmark.turn);
    return bookmark;
  };

function store(
  transaction: Transaction,
  { blueprint, inputs }: CreationPlan,
  text: string | undefined,
  media: Media[],
  past: Past | undefined,
): void {
  const { records, projects } = transaction.context;
  const { id, parentId, projectId } = blueprint;
  const instructionId = blueprint.instruction.id;
  // Either may have been removed during the slow steps.
  const links = {
    parentId: parentId && transaction.task(parentId).id,
    projectId: projects.withId(projectId)?.id ?? null,
  };
  checkAdmission(transaction.context, blueprint);
  transaction.add(newTask({ ...blueprint, ...links, workspace: made(blueprint.workspace) }, Date.now()));
  records.tasks.updateInputs(id, inputs);
  if (instructionId) records.messages.add(id, instructionId, { text: text ?? "", media });
  if (past) {
    const bookmark = past(transaction, id);
    transaction.apply(id, (change) => inherit(change, bookmark));
    transaction.conversation.stopRunning(transaction.task(id));
    records.history.updateTurn(id, 0, { bookmark: lastingBookmarkOf(transaction.task(id)) });
  }
  leaseWorkspace(transaction, id);
  transaction.apply(id, start);
  reviewBudgets(transaction, [id]);
}

/** Returns any warnings. */
async function makeFolder(
  services: Services,
  { blueprint: { workspace }, inputs, fork }: CreationPlan,
): Promise<(Said | undefined)[]> {
  if (workspace.kind === "temporary") await mkdir(workspace.directory, { mode: 0o700 });
  if (workspace.kind === "managed") services.managedFolders.furnish(workspace.purpose, workspace.directory);
  if (workspace.kind !== "worktree") return [];
  const { path, baseCommit } = workspace.worktree;
  if (fork) inheritRecords(services, fork, workspace.id);
  const warnings = await checkOutWorktree(
    services,
    workspace,
    fork?.checkpoint?.head ?? baseCommit,
    inputs.environment,
  );
  return fork ? [...warnings, ...(await copySourceFiles(services, fork, new Git(path, inputs.environment)))] : warnings;
}

async function create(
  services: Services,
  input: CreateInput,
  requester: Requester,
  key: string,
  past?: Past,
): Promise<Created> {
  const id = unusedId(services);
  const plan = await planCreation(services, input, requester, id, past !== undefined);
  const {
    blueprint: { workspace },
    warnings,
  } = plan;
  const mediaFolder = join(services.paths.media, id, "first");
  const commit = (): Promise<void> =>
    withUndo(services, plan.media.length > 0 ? [mediaFolder] : [], async (keep) => {
      warnings.push(...(await makeFolder(services, plan)));
      const media = await copyMedia(plan.media, mediaFolder);
      transact(services, (transaction) => {
        store(transaction, plan, input.instruction, media, plan.fork ? pastOf(plan.fork) : past);
        services.records.tasks.saveCreateKey(id, key, fingerprintOf(input));
        keep();
      });
    });
  // A folder that was there before this task must never be undone.
  const isShared = workspace.kind === "given" || (workspace.kind === "managed" && workspace.purpose === "master");
  await (isShared ? commit() : whileMaking(services, workspace, commit));
  return { taskId: id, warnings };
}

/** The same for each repeat of a call, so that the task which it makes is made once. */
export const createKeyOf = (call: Once): string => call.once(() => randomUUID());

/** It takes no open transaction, as its slow steps come first. The create key makes it safe to repeat. */
export function createTask(
  services: Services,
  requester: Requester,
  input: CreateInput & { createKey: string },
  past?: Past,
): Promise<Created> {
  const key = scopedKey(requester, input.createKey);
  return reservations.hold(
    key,
    async () => replay(services, key, input) ?? create(services, input, requester, key, past),
  );
}

export function lookUpTask(services: Services, requester: Requester, createKey: string): Promise<Created | null> {
  const key = scopedKey(requester, createKey);
  return reservations.hold(key, async () => replay(services, key));
}
