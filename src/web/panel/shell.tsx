// A shell beside a task is a Terminal child of it, so it outlives the window like any other task.
import { SquareTerminal } from "lucide-react";
import { lazy, type ReactElement } from "react";
import type { Snapshot } from "../../contract/views.ts";
import { act } from "../connection/socket.ts";
import { useTasks } from "../connection/tasks.ts";
import { Button } from "../ui/button.tsx";
import { Empty } from "../ui/states.tsx";
import { t } from "../words/index.ts";

const Terminal = lazy(() => import("./terminal.tsx"));

const NAME = "Shell";

export function Shell({ task }: { task: Snapshot }): ReactElement {
  const isOwnShell = ({ parentMasterId, agentType, name, status, needsResume }: Snapshot): boolean =>
    parentMasterId === task.id &&
    agentType === "terminal" &&
    name === NAME &&
    !needsResume &&
    status !== "completed" &&
    status !== "error";
  const shell = useTasks(({ byId }) => [...byId.values()].find(isOwnShell));
  if (!shell) {
    const open = (): unknown =>
      act("task.create", { agentType: "terminal", name: NAME, directory: task.directory, parentTaskId: task.id });
    return (
      <Empty
        icon={SquareTerminal}
        title={t("No terminal is open")}
        text={t("Open a shell in this task's folder. It stays open when you leave.")}
      >
        <Button run={open}>{t("Open a terminal")}</Button>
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
