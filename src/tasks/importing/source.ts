import type { History } from "../../agents/history.ts";
import type { OutsideSession } from "../../contract/operations/creating.ts";
import type { AccountRef, Context } from "../context.ts";

/** The sessions that one agent has stored. Nothing here changes them. */
export interface SessionSource {
  /** Newest first. */
  list(
    context: Context,
    account: AccountRef,
    isWanted: (directory: string) => boolean,
    limit: number,
  ): Promise<Omit<OutsideSession, "agentType">[]>;
  /** Null if it has no such session. */
  read(context: Context, account: AccountRef, sessionId: string): Promise<History | null>;
}
