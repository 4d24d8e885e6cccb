import { MessageSquare } from "lucide-react";
import { Tabs } from "radix-ui";
import { lazy, type ReactElement, type ReactNode } from "react";
import type { Detail } from "../../contract/operations/reading.ts";
import type { Snapshot } from "../../contract/views.ts";
import { Button } from "../ui/button.tsx";
import { Boundary } from "../ui/states.tsx";
import { type Phrase, t } from "../words/index.ts";
import { Children } from "./children.tsx";
import { showConversation, usePanel } from "./panel-state.ts";
import { Shell } from "./shell.tsx";
import { Usage } from "./usage.tsx";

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
