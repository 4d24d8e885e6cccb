// One file's diff. Pressing a line's number starts a comment, and pressing another makes it a range.
import { type ReactElement, type ReactNode, useMemo, useState } from "react";
import {
  type ChangeData,
  Decoration,
  Diff,
  type FileData,
  type GutterOptions,
  getChangeKey,
  Hunk,
  parseDiff,
} from "react-diff-view";
import "react-diff-view/style/index.css";
import { limits } from "../../contract/limits.ts";
import type { LineComment } from "../../contract/operations/finishing.ts";
import { abridge } from "../../helpers/text.ts";
import { act } from "../connection/socket.ts";
import { Comment, linesOf, useComments } from "../finishing/review.tsx";
import { Button } from "../ui/button.tsx";
import { Form } from "../ui/form.tsx";
import { t } from "../words/index.ts";

type Side = LineComment["side"];
type Place = Omit<LineComment, "id" | "text">;

const sideOf = (change: ChangeData): Side => (change.type === "delete" ? "old" : "new");

const numberOf = (change: ChangeData): number => (change.type === "normal" ? change.newLineNumber : change.lineNumber);

/** A range that has lines of both versions is named by the new one's, and quotes both. */
function placeOf(path: string, changes: ChangeData[]): Place {
  const side = changes.some((change) => sideOf(change) === "new") ? "new" : "old";
  const own = changes.filter((change) => sideOf(change) === side);
  const sign = (change: ChangeData): string =>
    own.length === changes.length ? "" : { insert: "+", delete: "-", normal: " " }[change.type];
  const code = abridge(changes.map((change) => sign(change) + change.content).join("\n"), limits.commentCharacters / 2);
  const numbers = own.map(numberOf);
  return { path, side, firstLine: numbers[0] ?? 1, lastLine: numbers.at(-1) ?? 1, code };
}

interface DraftProps {
  taskId: string;
  place: Place;
  text: string;
  onChange(text: string): void;
  onClose(): void;
}

function Draft({ taskId, place, text, onChange, onClose }: DraftProps): ReactElement {
  return (
    <Form className="stack tight comment" submit={() => act("review.add", { taskId, ...place, text }).then(onClose)}>
      <small>{`${linesOf(place)} · ${t("Press another line's number for a range.")}`}</small>
      <textarea
        // biome-ignore lint/a11y/noAutofocus: the user has just asked to write here
        autoFocus
        required
        aria-label={t("Comment")}
        maxLength={limits.commentCharacters}
        value={text}
        onChange={({ target }) => onChange(target.value)}
      />
      <div className="row end">
        <Button onClick={onClose}>{t("Cancel")}</Button>
        <Button type="submit" look="primary">
          {t("Add the comment")}
        </Button>
      </div>
    </Form>
  );
}

export function Patch({ taskId, path, patch }: { taskId: string; path: string; patch: string }): ReactElement {
  const hunks = useMemo(() => parseDiff(patch).flatMap((file: FileData) => file.hunks), [patch]);
  const changes = useMemo(() => hunks.flatMap((hunk) => hunk.changes), [hunks]);
  const comments = useComments(taskId).filter((comment) => comment.path === path);
  const [ends, setEnds] = useState<string[]>([]);
  const [text, setText] = useState("");
  const indexes = ends
    .map((key) => changes.findIndex((change) => getChangeKey(change) === key))
    .filter((index) => index >= 0);
  const chosen = indexes.length > 0 ? changes.slice(Math.min(...indexes), Math.max(...indexes) + 1) : [];
  const renderGutter = useMemo(
    () =>
      ({ change, side, renderDefault }: GutterOptions): ReactNode =>
        side === sideOf(change) ? (
          <button
            type="button"
            aria-label={t(side === "old" ? "Comment on old line {number}" : "Comment on line {number}", {
              number: numberOf(change),
            })}
            onClick={() => setEnds((earlier) => [...earlier.slice(0, 1), getChangeKey(change)])}
          >
            {renderDefault()}
          </button>
        ) : (
          renderDefault()
        ),
    [],
  );
  if (hunks.length === 0) return <p className="loading">{t("No lines of text changed.")}</p>;

  function close(): void {
    setEnds([]);
    setText("");
  }
  const widgets: Record<string, ReactNode[]> = {};
  function show(change: ChangeData | undefined, widget: ReactNode): void {
    if (change) widgets[getChangeKey(change)] = [...(widgets[getChangeKey(change)] ?? []), widget];
  }
  for (const comment of comments) {
    const { id, side, lastLine, code } = comment;
    const isThere = (change: ChangeData): boolean =>
      sideOf(change) === side && numberOf(change) === lastLine && code.includes(change.content);
    show(changes.find(isThere), <Comment key={id} taskId={taskId} comment={comment} />);
  }
  show(
    chosen.at(-1),
    <Draft key="draft" taskId={taskId} place={placeOf(path, chosen)} text={text} onChange={setText} onClose={close} />,
  );
  return (
    <Diff
      viewType="unified"
      diffType="modify"
      hunks={hunks}
      widgets={widgets}
      selectedChanges={chosen.map(getChangeKey)}
      renderGutter={renderGutter}
    >
      {(all) =>
        all.flatMap((hunk) => [
          <Decoration key={`before ${hunk.content}`}>{hunk.content}</Decoration>,
          <Hunk key={hunk.content} hunk={hunk} />,
        ])
      }
    </Diff>
  );
}
