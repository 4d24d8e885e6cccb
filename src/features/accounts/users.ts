// The tasks that name an account, when it is renamed or removed.

import type { Requester } from "../../contract/handler.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import { DEFAULT_ACCOUNT, type Session, type Task } from "../../core/task/task.ts";
import { replaceAccount } from "../../core/task/usage-limits.ts";
import { environmentOf, type Services, transact } from "../../tasks/index.ts";
import type { Account } from "./store.ts";

const tasksNaming = ({ records }: Services, { agentType, name }: Account): Task[] =>
  records.tasks.list({ agentType, namesAccount: name });

function repoint(
  services: Services,
  account: Account,
  newName: string,
  sessionOf: (task: Task, session: Session) => Session | null,
): void {
  transact(services, (transaction) => {
    for (const task of tasksNaming(services, account)) {
      const { session } = task.memory;
      transaction.apply(task.id, (change) =>
        replaceAccount(change, account.name, newName, session && sessionOf(task, session)),
      );
    }
  });
}

export const followRename = (services: Services, account: Account, newName: string): void =>
  repoint(services, account, newName, (_task, session) => ({ ...session, account: newName }));

/** An agent that is starting on another account may still be reading its session from this one. */
function isUser({ agent: { account }, memory: { session }, phase, process }: Task, name: string): boolean {
  const hasProcess = process.kind === "launching" || process.kind === "live";
  return phase.kind !== "completed" && (account.name === name || (hasProcess && session?.account === name));
}

export function refuseIfUsed(services: Services, account: Account): void {
  const user = tasksNaming(services, account).find((task) => isUser(task, account.name));
  if (!user) return;
  if (user.agent.account.name !== account.name)
    throw errorFor("account_in_use", "account_being_left", { name: user.name });
  throw errorFor("account_in_use", "account_used_by", { name: user.name, taskId: user.id });
}

/**
 * A task that was moved leaves its session behind until its next turn. This copies those sessions now, and returns the
 * account that each task's went to.
 */
export async function carrySessionsOut(
  services: Services,
  account: Account,
  requester: Requester,
): Promise<Map<string, string>> {
  const carried = new Map<string, string>();
  for (const task of tasksNaming(services, account)) {
    const { name } = task.agent.account;
    if (task.memory.session?.account !== account.name || name === account.name) continue;
    const environment = await environmentOf(services, task, requester);
    await services.accounts.carry(task.memory.session, { agentType: task.agent.type, name, environment });
    carried.set(task.id, name);
  }
  return carried;
}

/** A task whose session was not carried out is handed its conversation as text. */
export const followRemoval = (services: Services, account: Account, carried: Map<string, string>): void =>
  repoint(services, account, DEFAULT_ACCOUNT, ({ id }, session) => {
    const holder = carried.get(id);
    return holder ? { ...session, account: holder, isFromOtherAccount: true } : null;
  });
