import { SquareTerminal } from "lucide-react";
import { lazy, type ReactElement } from "react";
import type { Snapshot } from "../../contract/views.ts";
import { act } from "../connection/socket.ts";
import { useTasks } from "../connection/tasks.ts";
import { Button } from "../ui/button.tsx";
import { Empty } from "../ui/states.tsx";
import { t } from "../words/index.ts";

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
