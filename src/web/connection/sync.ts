// Which answers each event makes stale.
import type { TaskEvent, Topic } from "../../contract/events.ts";
import { queryClient, refresh } from "./queries.ts";
import { eventListeners, keepConnected } from "./socket.ts";
import { applyEvents, hasLostProcess, loadTasksAroundOne, reloadTasks, useTasks } from "./tasks.ts";

const alsoStale: Partial<Record<Topic, Topic[]>> = {
  settings: ["agents"],
  agents: ["settings"],
  recover: ["digest"],
  project: ["hooks"],
};

/** A queued message or a rewind changes these, and leaves the task's status as it is. */
const CHANGE_WHILE_IDLE = ["task.queue", "task.turns"] as const;

function refreshAround({ taskId, task }: TaskEvent): void {
  const before = useTasks.getState().byId.get(taskId);
  const hasMoved = !task || before?.status !== task.status || before.latestReportSeq !== task.latestReportSeq;
  for (const name of hasMoved ? (["task"] as const) : CHANGE_WHILE_IDLE) refresh(name, taskId);
  // A streaming task would cut every reading of its changes short.
  if (task?.status !== "running") refresh("task.changes", taskId);
  const hasNews =
    hasMoved ||
    before.landing?.status !== task.landing?.status ||
    before.pullRequest?.state !== task.pullRequest?.state;
  if (hasNews && (task ?? before)?.worktree) refresh("task.status");
  if (hasLostProcess(before) !== hasLostProcess(task)) refresh("recover");
  if (hasMoved && task?.fleetRunId) refresh("fleet.status");
  if (hasMoved ? !task || task.parentMasterId : before?.parentMasterId !== task.parentMasterId) refresh("task.list");
  if (!before?.hasPendingAsk !== !task?.hasPendingAsk) refresh("ask");
}

export function keepInSync(): void {
  let hasBeenOnline = false;
  eventListeners.add((message) => {
    if (message.kind === "hello") {
      void (!hasBeenOnline && location.hash.startsWith("#task/") ? loadTasksAroundOne() : reloadTasks());
      if (hasBeenOnline) void queryClient.invalidateQueries();
      hasBeenOnline = true;
    } else if (message.kind === "tasks") {
      for (const event of message.events) refreshAround(event);
      applyEvents(message.events);
    } else if (message.kind === "topic") {
      for (const group of [message.topic, ...(alsoStale[message.topic] ?? [])]) refresh(group);
    }
  });
  keepConnected();
}
