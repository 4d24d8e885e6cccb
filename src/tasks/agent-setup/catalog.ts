// What only a running agent can tell: its version, sign-in, quota and models.

import type { AgentFacts } from "../../agents/adapter.ts";
import { agentWithId, COCKPIT_AGENT, signInAdvice } from "../../agents/table.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import type { ModelChoice } from "../../contract/views.ts";
import { DEFAULT_ACCOUNT } from "../../core/task/task.ts";
import type { Environment } from "../../helpers/environment.ts";
import { messageOf } from "../../helpers/errors.ts";
import type { AccountRef, Context } from "../context.ts";
import { inspectAgent } from "./one-shot.ts";
import { isOpenCodeConfigured } from "./open-code.ts";

const ASK_MS = 20_000;
const FRESH_MS = 10 * 60 * 1000;

export class Catalog {
  private readonly answers = new Map<string, Promise<AgentFacts>>();

  constructor(private readonly context: Context) {}

  /** A recent answer is used again, unless it said that the agent is signed out. */
  factsOf(account: AccountRef, { isFresh = false } = {}): Promise<AgentFacts> {
    if (account.agentType === COCKPIT_AGENT && !isOpenCodeConfigured(this.context)) {
      return Promise.resolve({ version: null, signedIn: false, quota: null, models: [] });
    }
    const key = JSON.stringify([account, this.context.settings.read()]);
    const recent = isFresh ? undefined : this.answers.get(key);
    if (recent) return recent;
    const answer = inspectAgent(this.context, account, AbortSignal.timeout(ASK_MS));
    const forget = (): void => void this.answers.delete(key);
    this.answers.set(key, answer);
    answer.then(({ signedIn }) => (signedIn === false ? forget() : setTimeout(forget, FRESH_MS).unref()), forget);
    return answer;
  }

  async modelsOf(agentType: string, environment: Environment, account = DEFAULT_ACCOUNT): Promise<ModelChoice[]> {
    const { adapter, name } = agentWithId(agentType);
    if (!adapter) return [];

    const { models, signedIn } = await this.factsOf({ agentType, name: account, environment }).catch(
      (error: unknown) => {
        throw errorFor("agent_not_available", "models_unlisted", { name, detail: messageOf(error) });
      },
    );
    if (models.length === 0 && signedIn === false)
      throw errorFor("agent_not_available", "models_need_sign_in", { name, cause: signInAdvice(agentType, account) });
    return models;
  }
}
