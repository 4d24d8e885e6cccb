import { CheckCheck, Inbox as InboxIcon, Plus } from "lucide-react";
import { type ReactElement, useState } from "react";
import { reloadTasks, useAgents, useTasks } from "../connection/tasks.ts";
import { Recovery } from "../morning/recovery.tsx";
import { go } from "../shell/route.ts";
import { Button } from "../ui/button.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Failure, Loading } from "../ui/states.tsx";
import { t } from "../words/index.ts";
import { InboxCard } from "./inbox-card.tsx";
import { type InboxItem, markRead } from "./items.ts";
import { isUsable, NoAgent } from "./no-agent.tsx";
import { guardPresses } from "./press-guard.ts";

const PAGE = 20;

function AllClear(): ReactElement {
  const running = useTasks(({ byId }) => [...byId.values()].filter(({ status }) => status === "running").length);
  const agents = useAgents();
  if (!agents) return <Loading />;
  if (!agents.some(isUsable)) return <NoAgent agents={agents} />;
  const text =
    running > 0
      ? t("Tasks at work: {count}. What they need from you will show here.", { count: running })
      : t("Approvals, questions and results will show here.");
  return (
    <Empty icon={InboxIcon} title={t("Nothing needs you")} text={text}>
      <Button look="primary" icon={Plus} onClick={() => go("new")}>
        {t("New task")}
      </Button>
    </Empty>
  );
}

export function Inbox({ items }: { items: InboxItem[] | undefined }): ReactElement {
  const [shown, setShown] = useState(PAGE);
  const failure = useTasks((tasks) => tasks.failure);
  const news = items?.filter(({ kind }) => kind === "result" || kind === "notice") ?? [];
  const actions = news.length > 1 && (
    <Button look="quiet" icon={CheckCheck} run={() => markRead(news)}>
      {t("Mark results as read")}
    </Button>
  );
  return (
    <Page title={t("Inbox")} actions={actions}>
      <div ref={guardPresses} className="stack">
        {failure ? <Failure error={failure} retry={reloadTasks} /> : !items && <Loading />}
        <Recovery />
        {items?.length === 0 && <AllClear />}
        {items?.slice(0, shown).map((item) => (
          <InboxCard key={item.id} item={item} />
        ))}
        {items && items.length > shown && <Button onClick={() => setShown(shown + PAGE)}>{t("Show more")}</Button>}
      </div>
    </Page>
  );
}
