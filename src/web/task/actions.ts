// The actions that a task allows in its current state, for its menu and the command palette.

import { type Ability, abilitiesIn } from "../../contract/abilities.ts";
import type { Snapshot } from "../../contract/views.ts";
import { changeTaskBudget } from "../bounds/hold-ups.tsx";
import { act } from "../connection/socket.ts";
import { isInTurn, useAgentOf, useAgents } from "../connection/tasks.ts";
import { useDescendants } from "../panel/children.tsx";
import { go } from "../shell/route.ts";
import { type Action, offered } from "../ui/menu.tsx";
import { t } from "../words/index.ts";
import * as closing from "./closing-dialogs.tsx";
import * as options from "./option-dialogs.ts";
import { useTurns } from "./use-conversation.ts";

export function useTaskActions(task: Snapshot | undefined): Action[][] {
  const agents = useAgents() ?? [];
  const abilities = abilitiesIn(task?.uiMode ?? "visual", useAgentOf(task)?.abilities ?? []);
  const { descendants = [] } = useDescendants(task?.id);
  const turns = useTurns(task?.id);
  if (!task) return [];
  const one = { taskId: task.id };
  const isOpen = task.status !== "completed";
  const isReady = task.readyForNextPrompt;
  const can = (ability: Ability): boolean => isOpen && abilities.includes(ability);
  const nextAbilities = agents.find(({ id }) => id === task.plannedAgentType)?.abilities ?? abilities;
  const canResume = task.needsResume || !isOpen;
  return [
    offered(
      isInTurn(task) && can("cancel") && { label: t("Cancel the turn"), run: () => act("task.cancel", one) },
      task.queuePosition !== null && { label: t("Bump"), run: () => act("task.bump", one) },
      canResume && { label: t("Resume"), run: () => act("task.resume", one) },
      task.startFailed && { label: t("Retry the start"), run: () => options.retryStart(task) },
      isReady &&
        task.goalCommandAvailable &&
        can("goal") && { label: t("Start a goal"), run: () => options.startGoal(task) },
      isReady && can("compact") && { label: t("Compact the conversation"), run: () => act("task.compact", one) },
      { label: t("Commit the changes"), run: async () => (await import("../finishing/commit.tsx")).commit(task) },
      turns?.canUndoRewind &&
        isOpen &&
        !isInTurn(task) && {
          label: t("Undo the last rewind"),
          run: async () => (await import("./turn-dialogs.tsx")).undoRewind(task),
        },
      abilities.includes("fork") && { label: t("Fork"), run: () => go(`fork/${task.id}`) },
      isOpen && { label: t("New child task"), run: () => go(`new-child/${task.id}`) },
    ),
    offered(
      task.isPinned
        ? { label: t("Unpin"), run: () => act("task.unpin", one) }
        : { label: t("Pin"), run: () => act("task.pin", one) },
      { label: t("Rename"), run: () => options.rename(task) },
      !task.isMaster && !task.studio && { label: t("Move to a project"), run: () => options.chooseProject(task) },
      can("approval-mode") && { label: t("Change approval mode"), run: () => options.chooseMode(task, can("auto")) },
      isOpen && task.uiMode === "visual" && { label: t("Change the budget"), run: () => changeTaskBudget(task.id) },
      isOpen && task.sandbox !== null && { label: t("Allow a host"), run: () => options.allowHost(task) },
      isOpen &&
        nextAbilities.includes("model") && { label: t("Change model"), run: () => options.chooseModel(task, agents) },
      can("switch-agent") && { label: t("Change agent"), run: () => options.chooseAgent(task, agents) },
      can("account") &&
        !isInTurn(task) &&
        !task.plannedAgentType && { label: t("Change account"), run: () => options.chooseAccount(task) },
      isOpen && { label: t("Change browser identity"), run: () => options.chooseIdentity(task) },
    ),
    offered(
      can("reconnect") &&
        !canResume &&
        !task.startFailed && { label: t("Reconnect"), run: () => act("task.reconnect", one) },
      (canResume || isReady) &&
        task.uiMode === "visual" && { label: t("Resume with a fresh session"), run: () => closing.resumeAfresh(task) },
      isOpen && { label: t("Complete the task"), run: () => closing.complete(task) },
    ),
    offered(
      can("clear") &&
        !isInTurn(task) &&
        !task.startFailed && { label: t("Clear the conversation"), run: () => closing.clear(task) },
      descendants.length > 0 && { label: t("Delete child tasks"), run: () => closing.removeChildren(task) },
      { label: t("Delete the task"), run: () => closing.remove(task) },
    ).map((action) => ({ ...action, isDangerous: true })),
  ];
}
