// Comments on a diff. The daemon keeps them until they are sent.
import { Pencil, Send, Trash2 } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { LineComment } from "../../contract/operations/finishing.ts";
import { act, UNTIL_EVENT, useRead } from "../connection/socket.ts";
import { showConversation } from "../panel/panel-state.ts";
import { Button } from "../ui/button.tsx";
import { askFor, DialogForm, showDialog } from "../ui/dialogs.tsx";
import { Plain } from "../ui/text.tsx";
import { t } from "../words/index.ts";

export const useComments = (taskId: string): LineComment[] =>
  useRead("review.list", { taskId }, UNTIL_EVENT).data?.comments ?? [];

export const linesOf = ({ firstLine: first, lastLine: last }: Pick<LineComment, "firstLine" | "lastLine">): string =>
  first === last ? t("Line {first}", { first }) : t("Lines {first} to {last}", { first, last });

export function Comment({
  taskId,
  comment,
  showsPath,
}: {
  taskId: string;
  comment: LineComment;
  showsPath?: boolean;
}): ReactElement {
  const { id: commentId, path, text } = comment;
  const edit = (): void =>
    askFor({
      title: `${path} · ${linesOf(comment)}`,
      fields: [{ name: "text", label: t("Comment"), kind: "lines", required: true }],
      initial: { text },
      verb: t("Save"),
      submit: (values) => act("review.change", { taskId, commentId, text: values.text }),
    });
  return (
    <div className="row comment">
      <div className="grow">
        <small>{showsPath ? `${path} · ${linesOf(comment)}` : linesOf(comment)}</small>
        <Plain text={text} />
      </div>
      <Button look="quiet" icon={Pencil} label={t("Edit the comment")} onClick={edit} />
      <Button
        look="quiet"
        icon={Trash2}
        label={t("Delete the comment")}
        run={() => act("review.change", { taskId, commentId })}
      />
    </div>
  );
}

/** It lists them all, as the diff no longer shows one whose lines have changed. */
function Review({ taskId }: { taskId: string }): ReactElement {
  async function send(): Promise<unknown> {
    const answer = await act("review.send", { taskId });
    showConversation();
    return answer;
  }
  return (
    <DialogForm verb={t("Send")} submit={send}>
      {useComments(taskId).map((comment) => (
        <Comment key={comment.id} taskId={taskId} comment={comment} showsPath />
      ))}
    </DialogForm>
  );
}

export function ReviewBar({ taskId }: { taskId: string }): ReactNode {
  const count = useComments(taskId).length;
  if (count === 0) return null;
  const title = t("Send to the agent");
  return (
    <div className="row review-bar">
      <small className="grow">{t("Comments: {count}", { count })}</small>
      <Button look="primary" icon={Send} onClick={() => showDialog({ title, content: <Review taskId={taskId} /> })}>
        {title}
      </Button>
    </div>
  );
}
