// A session that an agent ran outside Cockpit, as conversation events.
import type { AgentEvent } from "../core/task/agent-events.ts";
import type { Instant } from "../core/task/task.ts";

export interface PastTurn {
  prompt: string;
  startedAt: Instant;
  events: AgentEvent[];
}

export interface History {
  directory: string;
  turns: PastTurn[];
  /** The agent's own name for its present end, so that what the original gains later stays out of the copy. */
  anchor?: string;
}
