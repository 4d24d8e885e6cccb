import { ChevronRight } from "lucide-react";
import { memo, type ReactElement, useState } from "react";
import stripAnsi from "strip-ansi";
import type { Answer } from "../../contract/operations/asks.ts";
import type { ConversationItem, Media } from "../../contract/views.ts";
import { Code, isEdit } from "../ui/code.tsx";
import { Plain, Prose } from "../ui/text.tsx";
import { formatTime, t } from "../words/index.ts";
import { Attached } from "./attachments.tsx";

/** An edit of up to this many lines starts expanded. */
const SHORT_EDIT_LINES = 16;

function ToolCall({ text, directory }: { text: string; directory: string }): ReactElement {
  const [title = "", ...rest] = text.split("\n");
  const isPatch = isEdit(text);
  const [isOpen, setOpen] = useState(isPatch && rest.length <= SHORT_EDIT_LINES);
  const shorten = (line: string): string => line.replaceAll(`${directory}/`, "");
  // The tool's result follows the edit, and is mostly meant for the model.
  const bodyEnd = isPatch ? rest.findLastIndex((line) => /^[-+ @]/.test(line)) + 1 : rest.length;
  const outcome = shorten(rest.slice(bodyEnd).join(" "));
  return (
    <details className="tool" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <ChevronRight aria-hidden />
        <code className={isOpen ? "plain" : "clip"}>
          {(isOpen && !isPatch ? title : shorten(title)) || t("Output")}
        </code>
      </summary>
      {isOpen && bodyEnd > 0 && <Code text={rest.slice(0, bodyEnd).join("\n")} isPatch={isPatch} />}
      {isOpen && outcome && (
        <small className="clip" title={outcome}>
          {outcome}
        </small>
      )}
    </details>
  );
}

/** The answer to an Ask reaches the agent as JSON. */
function asPersonWroteIt(text: string): string {
  if (!text.startsWith('{"event":"cockpit.ask.resolved"')) return text;
  try {
    const answers: Answer[] = JSON.parse(text).answers;
    return answers.flatMap((answer) => (answer.type === "choices" ? answer.values : answer.value)).join("\n");
  } catch {
    return text;
  }
}

interface Props {
  taskId: string;
  directory: string;
  item: ConversationItem;
  media: Media[] | undefined;
}

export const Item = memo(function Item({ taskId, directory, item, media }: Props): ReactElement {
  const { id, role, text, createdAt } = item;
  if (role === "tool") return <ToolCall text={stripAnsi(text)} directory={directory} />;
  if (role === "system") return <p className="note">{text}</p>;
  if (role === "assistant") {
    return (
      <div className="said">
        <Prose text={text} />
      </div>
    );
  }
  // An attachment is kept in a folder named after its message.
  const messageId = id.slice(id.indexOf(":") + 1);
  return (
    <div className="sent" title={formatTime(createdAt)}>
      <Plain text={asPersonWroteIt(text)} />
      <Attached taskId={taskId} media={media?.filter(({ path }) => path.includes(`/${messageId}/`)) ?? []} />
    </div>
  );
});
