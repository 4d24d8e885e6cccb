import { randomBytes } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { agentWithId, requireAbility } from "../../agents/table.ts";
import { invalidArgument } from "../../contract/errors.ts";
import type { Call, Handlers } from "../../contract/handler.ts";
import type { CheckedInput, Output } from "../../contract/operations/index.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import { iso } from "../../core/task/snapshot.ts";
import { DEFAULT_ACCOUNT } from "../../core/task/task.ts";
import {
  commandOf,
  isInstalled,
  knownAgentIds,
  requireAgent,
  type Services,
  startingEnvironment,
} from "../../tasks/index.ts";
import type { AccountPool } from "./accounts.ts";
import { roomFrom } from "./choice.ts";
import { deleteKeptSignIn } from "./folders.ts";
import type { Account } from "./store.ts";
import { carrySessionsOut, followRemoval, followRename, refuseIfUsed } from "./users.ts";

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
    isLimited: from !== "now",
    isForNewTasks: account.isForNewTasks === true,
  };
}

function nameIn({ agentType, account, name }: Named, fallback?: string): string {
  requireAbility(agentType, "account");
  const given = account ?? name ?? fallback;
  if (!given || (account && name)) throw invalidArgument("Name the account once, as in `work --agent-type codex`.");
  return given;
}

async function list(
  services: Services,
  pool: AccountPool,
  call: Call,
  { agentType: only, quick }: CheckedInput<"accounts.list">,
): Promise<View[]> {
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
        if (quick) return viewOf(account, pool.wasSignedIn(account));
        const signedIn = await pool.isSignedIn({ agentType: account.agentType, name: account.name, environment }, true);
        return viewOf(pool.store.peek(account.agentType, account.name) ?? account, signedIn);
      }),
  );
}

type Names =
  | "accounts.list"
  | "usage"
  | "accounts.create"
  | "accounts.login-command"
  | "accounts.rename"
  | "accounts.default"
  | "accounts.remove";

export function accountHandlers(services: Services, pool: AccountPool): Handlers<Names> {
  const { store } = pool;
  function requireFree(agentType: string, name: string): void {
    if (name === "auto" || store.peek(agentType, name))
      throw errorFor("invalid_argument", "account_name_taken", { name }, "name");
  }
  function findNamed(agentType: string, name: string): Account & { directory: string } {
    const { directory, ...account } = store.find(agentType, name);
    if (!directory) throw errorFor("invalid_argument", "default_account_is_kept");
    return { ...account, directory };
  }
  return {
    "accounts.list": (input, call) => list(services, pool, call, input),
    usage: (input, call) => list(services, pool, call, input),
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
        followRename(services, account, name);
        return viewOf(store.save({ ...account, name }));
      }),
    "accounts.default": ({ agentType, account: name }, call) =>
      call.once(() => {
        requireAbility(agentType, "account");
        if (name && name !== "auto") store.find(agentType, name);
        if (name) for (const one of store.of(agentType)) store.save({ ...one, isForNewTasks: one.name === name });
        return { agentType, account: pool.forNewTasks(agentType) };
      }),
    async "accounts.remove"(input, call) {
      const removed = await call.onceSlowly<View>(async (commit) => {
        const account = findNamed(input.agentType, nameIn(input));
        if (!input.confirm)
          throw invalidArgument("This deletes the account's sign-in and sessions. Add --confirm to go ahead.");
        refuseIfUsed(services, account);
        const carried = await carrySessionsOut(services, account, call);
        return commit(() => {
          // It may have been renamed, or given a task, during the copying.
          store.find(account.agentType, account.name);
          refuseIfUsed(services, account);
          store.delete(account);
          followRemoval(services, account, carried);
          services.records.database.afterCommit(() => rmSync(account.directory, { recursive: true, force: true }));
          return viewOf(account);
        });
      });
      // A repeated call does this too, so a daemon that died just after the commit leaves no sign-in behind.
      return { ...removed, warning: await deleteKeptSignIn(removed.agentType, removed.directory) };
    },
  };
}
