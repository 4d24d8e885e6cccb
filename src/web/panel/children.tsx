import { GitFork } from "lucide-react";
import type { ReactElement } from "react";
import type { Snapshot, Summary } from "../../contract/views.ts";
import { useRead } from "../connection/socket.ts";
import { useTask } from "../connection/tasks.ts";
import { go } from "../shell/route.ts";
import { familyOf, nest } from "../shell/tree.ts";
import { AddButton } from "../ui/button.tsx";
import { Empty, Failure, Loading } from "../ui/page.tsx";
import { StateIcon } from "../ui/status.tsx";
import { t } from "../words/index.ts";

/** Includes completed children. */
export function useDescendants(taskId: string | undefined): { descendants?: Summary[]; error: Error | null } {
  const { data, error } = useRead("task.list", taskId ? { parent: taskId, recursive: true, all: true } : null);
  return { descendants: data?.filter(({ id }) => id !== taskId), error };
}

function Child({ task, depth, isLink }: { task: Summary; depth: number; isLink: boolean }): ReactElement {
  const live = useTask(task.id);
  const name = live?.name ?? task.name;
  return (
    <li className="row" style={{ paddingLeft: 12 + depth * 18 }}>
      {live && <StateIcon state={live.outcome} />}
      {!live && task.status === "completed" && <StateIcon state="completed" />}
      <span className="clip grow">{isLink ? <a href={`#task/${task.id}`}>{name}</a> : name}</span>
      <small>{task.agentType}</small>
    </li>
  );
}

export const Subtree = ({ tasks, isLinked = false }: { tasks: Summary[]; isLinked?: boolean }): ReactElement => (
  <ul className="list compact">
    {nest(familyOf(tasks)).map(({ task, depth }) => (
      <Child key={task.id} task={task} depth={depth} isLink={isLinked} />
    ))}
  </ul>
);

export function Children({ task }: { task: Snapshot }): ReactElement {
  const { descendants, error } = useDescendants(task.id);
  if (!descendants) return error ? <Failure error={error} /> : <Loading />;
  const add = task.status !== "completed" && (
    <AddButton onClick={() => go(`new-child/${task.id}`)}>{t("New child task")}</AddButton>
  );
  if (descendants.length === 0) {
    return (
      <Empty icon={GitFork} title={t("No child tasks")} text={t("Work that this task delegates will show here.")}>
        {add}
      </Empty>
    );
  }
  return (
    <div className="stack padded">
      <Subtree tasks={descendants} isLinked />
      <div className="row">{add}</div>
    </div>
  );
}
