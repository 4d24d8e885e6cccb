// Changing how a task works: its agent, model, approval mode and admitted hosts.
import { errorFor, sentence } from "../../contract/sentences/index.ts";
import type { ApprovalMode } from "../../contract/views.ts";
import { admitsHost } from "../../helpers/hosts.ts";
import type { Sandbox } from "../workspace/workspace.ts";
import { refuseBusy, refuseCompleted } from "./refusals.ts";
import { type Change, endProcess, note, order } from "./rule.ts";
import type { AgentOptions, Task } from "./task.ts";

const narrowToWide: ApprovalMode[] = ["supervised", "accept-edits", "auto", "full-access"];

export const widens = ({ agent: { options } }: Task, mode: ApprovalMode): boolean =>
  narrowToWide.indexOf(mode) > narrowToWide.indexOf(options.approvalMode ?? "supervised");

/** When an agent takes a new approval mode. */
export type ModeTiming = "now" | "nextTurn" | "nextProcess";

export function setApprovalMode(change: Change, mode: ApprovalMode, by: string, timing: ModeTiming = "now"): void {
  const { task } = change;
  const { phase } = task;
  const { options } = task.agent;
  refuseCompleted(task);
  if (options.approvalMode === mode) return;
  if (timing === "nextProcess") {
    refuseBusy(task);
    if (task.process.kind !== "gone") endProcess(change, "parked");
  }
  // A plan is carried out in a new turn of the agent's.
  const isPutOff = timing === "nextTurn" && phase.kind === "inTurn" && !task.assignment.planning;
  if (isPutOff) phase.modeUntilEnd ??= options.approvalMode ?? undefined;
  options.approvalMode = mode;
  task.agent.modeConfirmed = task.process.kind !== "live";
  note(change, "mode", sentence(isPutOff ? "mode_set_for_later" : "mode_set", { mode, by }));
  order(change, { kind: "configure" });
}

/** While a switch is planned, the choice is for the agent that takes over. */
export function setModel(change: Change, choice: Pick<AgentOptions, "model" | "effort">): void {
  const { options, planned } = change.task.agent;
  refuseCompleted(change.task);
  if (planned) return void Object.assign(planned, choice);
  if (choice.model === options.model && choice.effort === options.effort) return;
  Object.assign(options, choice);
  const model = choice.model ?? sentence("default_model");
  const { effort } = choice;
  note(
    change,
    "model",
    effort ? sentence("model_and_effort_set", { model, effort }) : sentence("model_set", { model }),
  );
  order(change, { kind: "configure" });
}

/** Naming the present agent cancels a planned switch. */
export function planAgent({ task }: Change, agentType: string): void {
  refuseCompleted(task);
  const { agent } = task;
  if (agentType === agent.type) delete agent.planned;
  else if (agentType !== agent.planned?.type) agent.planned = { type: agentType, model: null, effort: null };
}

/** Bounds what an agent that tries host after host can add to its task. */
const MOST_REFUSED_HOSTS = 50;

function changeSandbox({ task }: Change, sandbox: Sandbox): void {
  task.workspace = { ...task.workspace, sandbox };
}

export function allowHost(change: Change, host: string): void {
  const { id, workspace } = change.task;
  const { sandbox } = workspace;
  if (!sandbox) throw errorFor("invalid_task_state", "no_sandbox", { taskId: id });
  if (admitsHost(sandbox.allowedHosts, host)) return;
  const refusedHosts = sandbox.refusedHosts.filter((refused) => !admitsHost([host], refused));
  changeSandbox(change, { ...sandbox, allowedHosts: [...sandbox.allowedHosts, host], refusedHosts });
  note(change, "sandbox", sentence("host_admitted", { host }));
}

/** Each host is mentioned once. */
export function noteRefusedHosts(change: Change, hosts: string[]): void {
  for (const host of hosts) {
    const { sandbox } = change.task.workspace;
    if (!sandbox || sandbox.refusedHosts.length >= MOST_REFUSED_HOSTS) return;
    if (admitsHost([...sandbox.allowedHosts, ...sandbox.refusedHosts], host)) continue;
    changeSandbox(change, { ...sandbox, refusedHosts: [...sandbox.refusedHosts, host] });
    note(change, "sandbox", sentence("host_refused", { host, taskId: change.task.id }));
  }
}
