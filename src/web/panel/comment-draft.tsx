// A comment that is being typed. Each file of a task has at most one, which is kept until it is added or cancelled.
import type { ReactElement, ReactNode, RefObject } from "react";
import { limits } from "../../contract/limits.ts";
import type { LineComment } from "../../contract/operations/finishing.ts";
import { act } from "../connection/socket.ts";
import { discard, keptFor, ownersUnder, useKept } from "../drafts/kept.ts";
import { linesOf } from "../finishing/review.tsx";
import { Button } from "../ui/button.tsx";
import { Code } from "../ui/code.tsx";
import { Form } from "../ui/form.tsx";
import { t } from "../words/index.ts";

export type LineRange = Omit<LineComment, "id" | "text">;

export interface Draft {
  /** The keys of the line that was pressed first, and of the one pressed last. */
  ends: [string, string];
  place: LineRange;
  text: string;
}

const ownerOf = (taskId: string, path: string): string => `review/${taskId}/${path}`;

export const useCommentDraft = (taskId: string, path: string): [Draft | null, (draft: Draft) => void] =>
  useKept<Draft | null>(ownerOf(taskId, path), null);

export const draftsOf = (taskId: string): Draft[] =>
  ownersUnder(ownerOf(taskId, "")).flatMap((owner) => keptFor<Draft>(owner) ?? []);

export function discardBlankDrafts(taskId: string): void {
  for (const { text, place } of draftsOf(taskId)) if (!text) discard(ownerOf(taskId, place.path));
}

interface Props {
  taskId: string;
  path: string;
  /** Its lines are not in the diff any more, so it quotes them. */
  isAdrift?: boolean;
  /** Set when the user has just asked to write here. */
  wantsFocus?: RefObject<boolean>;
}

export function CommentDraft({ taskId, path, isAdrift, wantsFocus }: Props): ReactNode {
  const [draft, setDraft] = useCommentDraft(taskId, path);
  if (!draft) return null;
  const { place, text } = draft;
  const close = (): void => discard(ownerOf(taskId, path));
  function takeFocus(box: HTMLTextAreaElement | null): void {
    if (!box || !wantsFocus?.current) return;
    wantsFocus.current = false;
    box.focus();
    box.form?.scrollIntoView({ block: "nearest" });
  }
  const heading: ReactElement = isAdrift ? (
    <>
      <small>{`${path} · ${linesOf(place)} · ${t("These lines are not in this diff.")}`}</small>
      <Code text={place.code} />
    </>
  ) : (
    <small>{`${linesOf(place)} · ${t("Press another line's number for a range.")}`}</small>
  );
  return (
    <Form className="stack tight comment" submit={() => act("review.add", { taskId, ...place, text }).then(close)}>
      {heading}
      <textarea
        ref={takeFocus}
        required
        aria-label={t("Comment")}
        maxLength={limits.commentCharacters}
        value={text}
        onChange={({ target }) => setDraft({ ...draft, text: target.value })}
      />
      <div className="row end">
        <Button onClick={close}>{t("Cancel")}</Button>
        <Button type="submit" look="primary">
          {t("Add the comment")}
        </Button>
      </div>
    </Form>
  );
}
