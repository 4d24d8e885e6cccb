import { memo, type ReactElement, type ReactNode } from "react";
import { wordsOfAnswers } from "../../contract/conversation.ts";
import type { ConversationItem, ItemOfKind, NoticeTopic } from "../../contract/items.ts";
import type { Media } from "../../contract/views.ts";
import { unhandled } from "../../helpers/errors.ts";
import { literal } from "../../helpers/text.ts";
import { useTasks } from "../connection/tasks.ts";
import { Advice } from "../ui/states.tsx";
import { Plain, Prose } from "../ui/text.tsx";
import { formatTime, nameOfDecider, t } from "../words/index.ts";
import { Command, Edit, Fold, Subagent, Tool } from "./action.tsx";
import { Attached } from "./attachments.tsx";
import { progressOf, Steps } from "./gauges.tsx";

const tones: Partial<Record<NoticeTopic, string>> = {
  failed: "tone-bad",
  incomplete: "tone-warning",
  limit: "tone-warning",
  budget: "tone-warning",
  sandbox: "tone-warning",
  retry: "tone-warning",
};

/** The answer to an Ask reaches the agent as JSON. */
function asPersonWroteIt(text: string): string {
  if (!text.startsWith('{"event":"cockpit.ask.resolved"')) return text;
  try {
    return wordsOfAnswers(JSON.parse(text).answers).join("\n");
  } catch {
    return text;
  }
}

interface Props {
  taskId: string;
  directory: string;
  item: ConversationItem;
  media: Media[] | undefined;
  /** By each sub-agent's id, its own items. */
  inner?: Map<string, ConversationItem[]>;
  isFound?: boolean;
}

function Sent({ taskId, item, media }: Props & { item: ItemOfKind<"message"> }): ReactElement {
  const { id, text, createdAt, data } = item;
  // An attachment is kept in a folder named after its message.
  const messageId = id.slice(id.indexOf(":") + 1);
  const isOwn = ({ path }: Media): boolean =>
    path.includes(`/${messageId}/`) || data.attachments.some((attached) => attached.path === path);
  return (
    <div className="sent" title={formatTime(createdAt)}>
      <Plain text={asPersonWroteIt(text)} />
      <Attached taskId={taskId} media={media?.filter(isOwn) ?? []} />
      {data.received === false && <small className="tone-warning">{t("The agent did not get this.")}</small>}
    </div>
  );
}

function Decision({ data }: ItemOfKind<"request">): ReactNode {
  const { outcome, detail, decidedBy, answers, feedback, isPlan } = data;
  if (outcome === "pending") return null;
  const who = { who: nameOfDecider(decidedBy ?? "", useTasks.getState().byId) };
  const heading = {
    approved: data.scope === "always" ? t("Always allowed by {who}", who) : t("Approved by {who}", who),
    denied: t("Denied by {who}", who),
    revised: t("Sent back by {who}", who),
    answered: t("Answered by {who}", who),
    withdrawn: t("Withdrawn"),
    asked: t("Asked without waiting"),
  }[outcome];
  const said = feedback ?? (answers && Object.values(answers).flat().join(", "));
  const subject = isPlan ? t("Plan") : data.kind === "approval" ? literal(detail) : detail;
  return (
    <Fold title={`${heading}: ${said ?? subject}`} opensItself={outcome === "asked"}>
      <Plain text={[subject, said].filter(Boolean).join("\n\n")} />
    </Fold>
  );
}

export const Item = memo(function Item(props: Props): ReactNode {
  const { item, directory, inner, isFound = false } = props;
  switch (item.kind) {
    case "message":
      if (item.role === "user") return <Sent {...props} item={item} />;
      return (
        <div className="said">
          <Prose text={item.text} />
        </div>
      );
    case "command":
      return <Command item={item} isFound={isFound} />;
    case "edit":
      return <Edit item={item} directory={directory} />;
    case "tool":
      return <Tool item={item} directory={directory} isFound={isFound} />;
    case "subagent": {
      // Its answer is shown once, at the end.
      const own = inner?.get(item.id)?.filter(({ text }) => text !== item.data.answer) ?? [];
      return (
        <Subagent item={item}>
          {own.map((one) => (
            <Item key={one.id} {...props} item={one} />
          ))}
        </Subagent>
      );
    }
    case "reasoning":
      return (
        <Fold title={t("Reasoning")}>
          <Prose text={item.text} />
        </Fold>
      );
    case "plan":
      return (
        <article className="plan stack tight" aria-label={t("Plan")}>
          <small>{t("Plan")}</small>
          <Prose text={item.data.plan} />
        </article>
      );
    case "todos":
      return (
        <Fold title={progressOf(item.data.steps)} opensItself={isFound}>
          <Steps steps={item.data.steps} />
        </Fold>
      );
    case "request":
      return <Decision {...item} />;
    case "notice":
      return (
        <p className={`note ${tones[item.data.topic] ?? ""}`}>
          <Advice of={{ ...item, ...item.data }} field="text" />
        </p>
      );
    default:
      return unhandled(item);
  }
});
