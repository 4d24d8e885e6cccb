import { randomBytes } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { agentWithId, requireAbility } from "../../agents/table.ts";
import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import type { Call, Handlers } from "../../contract/handler.ts";
import type { CheckedInput, Output } from "../../contract/operations/index.ts";
import { iso } from "../../core/snapshot.ts";
import { DEFAULT_ACCOUNT, type Task } from "../../core/task.ts";
import {
  commandOf,
  isInstalled,
  knownAgentIds,
  requireAgent,
  type Services,
  startingEnvironment,
  transact,
} from "../../tasks/index.ts";
import type { AccountPool } from "./accounts.ts";
import { roomFrom } from "./choice.ts";
import type { Account } from "./store.ts";

type View = Output<"accounts.create">;
type Named = CheckedInput<"accounts.create">;

function viewOf(account: Account, signedIn: boolean | null = null): View {
  const { agentType, name, directory, quota } = account;
  const from = roomFrom(account, Date.now());
  // A quota window that has reset since it was recorded is out of date.
  const usage = quota.filter(({ resetsAt }) => resetsAt === null || Date.parse(resetsAt) > Date.now());
  return {
    agentType,
    name,
    directory,
    signedIn,
    usage: usage.length > 0 ? usage : null,
    limitedUntil: typeof from === "number" ? iso(from) : null,
  };
}

function nameIn({ agentType, account, name }: Named, fallback?: string): string {
  requireAbility(agentType, "account");
  const given = account ?? name ?? fallback;
  if (!given || (account && name)) throw invalidArgument("Name the account once, as in `work --agent-type codex`.");
  return given;
}

async function list(services: Services, pool: AccountPool, call: Call, only: string | undefined): Promise<View[]> {
  const environment = await startingEnvironment(services, call);
  if (only) requireAbility(only, "account");
  const agentTypes = only ? [only] : knownAgentIds(services.settings).filter((id) => agentWithId(id).accountFolder);
  const isInUse = (id: string): boolean =>
    services.settings.ofAgent(id, "enabled") && isInstalled(services, id, environment);
  const isShown = ({ agentType, directory }: Account): boolean => Boolean(only || directory || isInUse(agentType));
  return Promise.all(
    agentTypes
      .flatMap((agentType) => pool.store.of(agentType))
      .filter(isShown)
      .map(async (account) => {
        const signedIn = await pool.isSignedIn({ agentType: account.agentType, name: account.name, environment }, true);
        return viewOf(pool.store.peek(account.agentType, account.name) ?? account, signedIn);
      }),
  );
}

const usesAccount = (task: Task, { agentType, name }: Account): boolean =>
  task.agentType === agentType && (task.account.name === name || task.session?.account === name);

function repoint(services: Services, account: Account, newName: string, keepsSessions: boolean): void {
  const renamed = (name: string): string => (name === account.name ? newName : name);
  transact(services, (transaction) => {
    const tasks = services.records.tasks.list({ agentType: account.agentType, namesAccount: account.name });
    for (const { id, session, phase, ...task } of tasks) {
      const isLost = !keepsSessions && session?.account === account.name;
      transaction.update(id, {
        account: { ...task.account, name: renamed(task.account.name) },
        session: session && !isLost ? { ...session, account: renamed(session.account) } : null,
        phase: phase.kind === "limited" ? { ...phase, resettingAccount: renamed(phase.resettingAccount) } : phase,
      });
    }
  });
}

type Names =
  "accounts.list" | "usage" | "accounts.create" | "accounts.login-command" | "accounts.rename" | "accounts.remove";

export function accountHandlers(services: Services, pool: AccountPool): Handlers<Names> {
  const { store } = pool;
  function requireFree(agentType: string, name: string): void {
    if (name === "auto" || store.peek(agentType, name))
      throw invalidArgument(`The account name ${name} is taken. Choose another.`);
  }
  function findNamed(agentType: string, name: string): Account & { directory: string } {
    const { directory, ...account } = store.find(agentType, name);
    if (!directory)
      throw invalidArgument("The default account is your own set-up, which Cockpit leaves as it is. Name another.");
    return { ...account, directory };
  }
  return {
    "accounts.list": ({ agentType }, call) => list(services, pool, call, agentType),
    usage: ({ agentType }, call) => list(services, pool, call, agentType),
    "accounts.create": (input, call) =>
      call.once(() => {
        const { agentType } = input;
        const name = nameIn(input);
        requireFree(agentType, name);
        // Not named after the account: an agent may key its sign-in to the path, which a rename must not change.
        const directory = join(services.paths.accounts, agentType, randomBytes(4).toString("hex"));
        mkdirSync(directory, { recursive: true, mode: 0o700 });
        return viewOf(store.save({ agentType, name, directory, quota: [], limit: null }));
      }),
    async "accounts.login-command"(input, call) {
      const { agentType } = input;
      const name = nameIn(input, DEFAULT_ACCOUNT);
      const environment = await startingEnvironment(services, call);
      const { accountFolder } = requireAgent(services, agentType, environment);
      const { args, variables } = pool.additionsFor({ agentType, name, environment });
      return {
        name,
        command: [...commandOf(services, agentType, environment), ...args, ...(accountFolder?.loginArgs ?? [])],
        variables,
      };
    },
    "accounts.rename": ({ agentType, account: oldName, name }, call) =>
      call.once(() => {
        const account = findNamed(agentType, oldName);
        requireFree(agentType, name);
        store.delete(account);
        repoint(services, account, name, true);
        return viewOf(store.save({ ...account, name }));
      }),
    "accounts.remove": (input, call) =>
      call.once(() => {
        const account = findNamed(input.agentType, nameIn(input));
        if (!input.confirm)
          throw invalidArgument("This deletes the account's sign-in and sessions. Add --confirm to go ahead.");
        const user = services.records.tasks.listOpen().find((task) => usesAccount(task, account));
        if (user) {
          throw new CockpitError(
            "account_in_use",
            `Task ${user.id} uses this account. Complete it, or go on with it on another (\`cockpit task account\`).`,
          );
        }
        store.delete(account);
        repoint(services, account, DEFAULT_ACCOUNT, false);
        services.records.database.afterCommit(() => rmSync(account.directory, { recursive: true, force: true }));
        return viewOf(account);
      }),
  };
}
