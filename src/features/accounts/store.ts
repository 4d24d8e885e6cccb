import { CockpitError } from "../../contract/errors.ts";
import type { QuotaWindow } from "../../contract/views.ts";
import { DEFAULT_ACCOUNT, type Instant } from "../../core/task/task.ts";
import type { Database } from "../../store/database.ts";

interface ReachedLimit {
  at: Instant;
  resetsAt: Instant | null;
}

/** What Cockpit knows of a sign-in. The credentials are the agent's own, in its folder. */
export interface Account {
  agentType: string;
  name: string;
  /** Null for the user's existing set-up. */
  directory: string | null;
  quota: QuotaWindow[];
  limit: ReachedLimit | null;
  /** Limits that stop only one model. Null is the agent's default model. */
  modelLimits?: (ReachedLimit & { model: string | null })[];
  /** At most one account of an agent has this. With none, new tasks use Auto. */
  isForNewTasks?: boolean;
}

export class AccountStore {
  constructor(
    private readonly database: Database,
    /** Called when what is known of any account has changed. */
    readonly onChange: () => void,
  ) {}

  /** The default account first, then the oldest. */
  of(agentType: string): Account[] {
    const sql = "SELECT body FROM accounts WHERE agent_type = ? ORDER BY rowid";
    const stored = this.database.documents<Account>(sql, agentType);
    const unused: Account = { agentType, name: DEFAULT_ACCOUNT, directory: null, quota: [], limit: null };
    const usual = stored.find(({ name }) => name === DEFAULT_ACCOUNT) ?? unused;
    return [usual, ...stored.filter((account) => account !== usual)];
  }

  peek(agentType: string, name: string): Account | undefined {
    return this.of(agentType).find((account) => account.name === name);
  }

  find(agentType: string, name: string): Account {
    const account = this.peek(agentType, name);
    if (account) return account;
    throw new CockpitError(
      "account_not_found",
      `${agentType} has no account ${name}. See \`cockpit accounts list --agent-type ${agentType}\`.`,
    );
  }

  save(account: Account): Account {
    const sql = "INSERT INTO accounts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body";
    this.database.run(sql, account.agentType, account.name, JSON.stringify(account));
    this.database.afterCommit(this.onChange);
    return account;
  }

  delete({ agentType, name }: Account): void {
    this.database.run("DELETE FROM accounts WHERE agent_type = ? AND name = ?", agentType, name);
  }
}
