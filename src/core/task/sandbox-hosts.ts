// The hosts that a task's sandbox admits and has refused.
import { errorFor, sentence } from "../../contract/sentences/index.ts";
import { admitsHost } from "../../helpers/hosts.ts";
import type { Sandbox } from "../workspace/sandbox.ts";
import { type Change, note } from "./rule.ts";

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
