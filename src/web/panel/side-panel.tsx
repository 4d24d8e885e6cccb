import { MessageSquare, SquareTerminal } from "lucide-react";
import { Tabs } from "radix-ui";
import { lazy, type ReactElement, type ReactNode } from "react";
import type { Detail } from "../../contract/operations/reading.ts";
import type { Snapshot } from "../../contract/views.ts";
import { act } from "../connection/socket.ts";
import { useTasks } from "../connection/tasks.ts";
import { Button } from "../ui/button.tsx";
import { Boundary, Empty } from "../ui/states.tsx";
import { type Phrase, t } from "../words/index.ts";
import { Children } from "./children.tsx";
import { showConversation, usePanel } from "./panel-state.ts";
import { Usage } from "./usage.tsx";

const Terminal = lazy(() => import("./terminal.tsx"));

export function Shell({ task }: { task: Snapshot }): ReactElement {
  const isOwnShell = ({ parentMasterId, isSideShell, status, needsResume }: Snapshot): boolean =>
    parentMasterId === task.id && Boolean(isSideShell) && !needsResume && status !== "completed" && status !== "error";
  const shell = useTasks(({ byId }) => [...byId.values()].find(isOwnShell));
  const title = t("No terminal is open");
  if (task.status === "completed")
    return <Empty icon={SquareTerminal} title={title} text={t("Resume the task to open a shell in its folder.")} />;
  if (!shell) {
    return (
      <Empty
        icon={SquareTerminal}
        title={title}
        text={t("Open a shell in this task's folder. It stays open until you close it or complete the task.")}
      >
        <Button run={() => act("task.shell", { taskId: task.id })}>{t("Open a terminal")}</Button>
      </Empty>
    );
  }
  return (
    <Terminal key={shell.id} task={shell}>
      <Button look="quiet" run={() => act("task.remove", { taskId: shell.id })}>
        {t("Close the terminal")}
      </Button>
    </Terminal>
  );
}

const Changes = lazy(() => import("./changes.tsx"));
const Files = lazy(() => import("./files.tsx"));
const Studio = lazy(() => import("./studio.tsx"));

export function SidePanel({ task, detail }: { task: Snapshot; detail: Detail | undefined }): ReactElement {
  const tabs: [id: string, Phrase, ReactNode][] = [
    task.studio
      ? ["first", "Studio", <Studio key="studio" task={task} />]
      : ["first", "Changes", <Changes key="changes" task={task} />],
    ["files", "Files", <Files key="files" task={task} />],
    ["terminal", "Terminal", <Shell key="terminal" task={task} />],
    ["children", "Children", <Children key="children" task={task} />],
    ["usage", "Usage", <Usage key="usage" task={task} usage={detail?.usage} />],
  ];
  return (
    <Tabs.Root asChild value={usePanel(({ tab }) => tab)} onValueChange={(tab) => usePanel.setState({ tab })}>
      <aside className="panel" aria-label={t("Side panel")}>
        <div className="row panel-tabs">
          <Button
            className="to-conversation"
            look="quiet"
            icon={MessageSquare}
            label={t("Back to the conversation")}
            onClick={showConversation}
          />
          <Tabs.List>
            {tabs.map(([id, phrase]) => (
              <Tabs.Trigger key={id} value={id}>
                {t(phrase)}
              </Tabs.Trigger>
            ))}
          </Tabs.List>
        </div>
        {tabs.map(([id, , content]) => (
          <Tabs.Content key={id} value={id}>
            <Boundary>{content}</Boundary>
          </Tabs.Content>
        ))}
      </aside>
    </Tabs.Root>
  );
}
