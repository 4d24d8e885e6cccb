import type { Snapshot } from "../../contract/views.ts";
import { refresh } from "../connection/queries.ts";
import { act, read } from "../connection/socket.ts";
import { askFor } from "../ui/dialogs.tsx";
import { tell } from "../ui/toasts.tsx";
import { t } from "../words/index.ts";

/** A landing goes on by itself, and the task's events say how it ends. */
export async function land({ id: taskId, name, worktree, verifyCommand }: Snapshot): Promise<void> {
  const { length: count } = (await read("review.list", { taskId })).comments;
  const steps = verifyCommand
    ? t("The work is committed and merged with the branch. It lands only if `{command}` then passes.", {
        command: verifyCommand,
      })
    : t("The work is committed and merged with the branch. It has no command to verify it, and lands unverified.");
  askFor({
    title: t("Land {name}", { name }),
    text: count > 0 ? `${steps} ${t("Unsent comments: {count}", { count })}` : steps,
    fields: [
      // The first field takes the focus, and a text would raise a phone's keyboard.
      { name: "squash", label: t("As one commit"), kind: "check" },
      { name: "complete", label: t("Complete the task afterwards"), kind: "check" },
      { name: "into", label: t("On the branch"), isCode: true },
    ],
    initial: { into: worktree?.target ?? "" },
    verb: t("Land"),
    submit: ({ into, squash, complete }) =>
      act("task.land", {
        taskId,
        into: into?.trim() || undefined,
        squash: Boolean(squash),
        complete: Boolean(complete),
        timeout: 0,
      }),
  });
}

export const openPullRequest = ({ id: taskId, name, uiMode }: Snapshot): void =>
  askFor({
    title: t("Open pull request"),
    text: t("The work is committed, and its branch is pushed."),
    fields: [
      { name: "title", label: t("Title"), required: true },
      { name: "body", label: t("Description"), kind: "lines" },
      { name: "draft", label: t("As a draft"), kind: "check" },
      ...(uiMode === "visual"
        ? [{ name: "follow", label: t("Give failed checks and reviews to the agent"), kind: "check" } as const]
        : []),
    ],
    initial: { title: name },
    verb: t("Open"),
    submit: ({ title, body, draft, follow }) =>
      act("task.pr", { taskId, title, body, draft: Boolean(draft), follow: Boolean(follow) }).finally(() =>
        refresh("task.status"),
      ),
  });

export async function push({ id: taskId }: Snapshot): Promise<unknown> {
  const answer = await act("task.push", { taskId });
  refresh("task.status");
  tell(t("Pushed {branch} to {remote}.", { branch: answer.branch, remote: answer.remote }));
  return answer;
}
