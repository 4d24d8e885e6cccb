// The dialogs that end or drop something.
import type { ReactElement } from "react";
import type { Snapshot } from "../../contract/views.ts";
import { act } from "../connection/socket.ts";
import { useTasks } from "../connection/tasks.ts";
import { Subtree, useDescendants } from "../panel/children.tsx";
import { go } from "../shell/route.ts";
import { askFor, DialogForm, showDialog } from "../ui/dialogs.tsx";
import type { Field } from "../ui/fields.tsx";
import { Failure, Loading } from "../ui/states.tsx";
import { t } from "../words/index.ts";

const worktreeFields = ({ worktree }: Snapshot): Field[] =>
  worktree ? [{ name: "keepWorktree", label: t("Keep the worktree"), kind: "check" }] : [];

export const clear = ({ id: taskId }: Snapshot): void =>
  askFor({
    title: t("Clear the conversation"),
    text: t("The conversation and the first instruction are dropped for good, in every window. Files stay."),
    verb: t("Clear"),
    isDangerous: true,
    submit: () => act("task.clear", { taskId, confirm: true }),
  });

export const resumeAfresh = ({ id: taskId }: Snapshot): void =>
  askFor({
    title: t("Resume with a fresh session"),
    text: t("The agent will remember nothing of this conversation, which you can still read."),
    verb: t("Resume"),
    submit: () => act("task.resume", { taskId, freshSession: true }),
  });

function Complete({ task }: { task: Snapshot }): ReactElement {
  const { descendants = [] } = useDescendants(task.id);
  const { byId } = useTasks();
  // A shell and a dev server close with their task in any case.
  const count = descendants
    .flatMap(({ id }) => byId.get(id) ?? [])
    .filter(({ id, status, isSideShell }) => status !== "completed" && !isSideShell && id !== task.serverTaskId).length;
  const label = t("Also complete its open child tasks ({count}), which otherwise go on", { count });
  const sentences = [
    t("Its processes end, its shell too. Its history and work are kept, and it can be resumed."),
    ...(task.worktree ? [t("Its worktree is removed, unless you keep it or another task uses it.")] : []),
  ];
  return (
    <DialogForm
      text={sentences.join(" ")}
      verb={t("Complete")}
      fields={[...worktreeFields(task), ...(count > 0 ? [{ name: "recursive", label, kind: "check" } as const] : [])]}
      submit={({ keepWorktree, recursive }) =>
        act("task.complete", { taskId: task.id, keepWorktree: Boolean(keepWorktree), recursive: Boolean(recursive) })
      }
    />
  );
}

export const complete = (task: Snapshot): void =>
  showDialog({ title: t("Complete the task"), content: <Complete task={task} /> });

export const remove = (task: Snapshot): void =>
  askFor({
    title: t("Delete the task"),
    text: t("This deletes {name} for good, with its history, attachments and temporary folder. Its children stay.", {
      name: task.name,
    }),
    verb: t("Delete"),
    isDangerous: true,
    fields: worktreeFields(task),
    async submit({ keepWorktree }) {
      const answer = await act("task.remove", { taskId: task.id, keepWorktree: Boolean(keepWorktree) });
      go("inbox");
      return answer;
    },
  });

/** The list is live, so it is what a press of the button deletes. */
function RemoveChildren({ task }: { task: Snapshot }): ReactElement {
  const { descendants, error } = useDescendants(task.id);
  if (!descendants) return error ? <Failure error={error} /> : <Loading />;
  return (
    <DialogForm
      text={t("This deletes every task below for good ({count} in all), and keeps {name}.", {
        count: descendants.length,
        name: task.name,
      })}
      verb={t("Delete")}
      isDangerous
      submit={() => act("task.remove", { taskId: task.id, childrenOnly: true })}
    >
      <Subtree tasks={descendants} />
    </DialogForm>
  );
}

export const removeChildren = (task: Snapshot): void =>
  showDialog({ title: t("Delete child tasks"), content: <RemoveChildren task={task} /> });
