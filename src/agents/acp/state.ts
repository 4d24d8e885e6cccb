import type { MediaKind } from "../../contract/views.ts";
import type { AdapterStep } from "../adapter.ts";
import type { RpcId, RpcState } from "../json-rpc.ts";
import type { AskedQuestion } from "../questions.ts";
import type { Dialect } from "./dialect.ts";
import type { PermissionRequest } from "./frames.ts";

export type Purpose = "initialize" | "new" | "load" | "option" | "prompt" | "summary" | "other";

/** A tool call, put together from its updates. */
export interface ToolFacts {
  title: string;
  kind: string;
  command: string | null;
  paths: string[];
  detail: string;
  questions: AskedQuestion[] | null;
}

export type Pending = Permission | { id: RpcId; extension: string; params: object };

export interface Permission {
  id: RpcId;
  grant: string;
  /** Option ids by their kind. */
  options: Record<string, string>;
}

export interface AcpState extends RpcState<Purpose> {
  version: 1;
  sessionId: string | null;
  isReady: boolean;
  remembers: boolean;
  canResume: boolean;
  takesMedia: MediaKind[];
  takesFolders: boolean;
  /** Whether this session has been sent the system prompt and the list of folders. */
  isIntroduced: boolean;
  commands: string[];
  /** The ids of the session's options for model and effort. Null is `session/set_model`, for older agents. */
  modelOption: string | null;
  effortOption: string | null;
  applied: { model: string | null; effort: string | null };
  cancelling: boolean;
  tools: Record<string, ToolFacts>;
  requests: Record<string, Pending>;
  /** Permission requests that wait for their call's next update, by the call's id. */
  early: Record<string, { id: RpcId; request: PermissionRequest }>;
  /** A tool call ends one message, and the next text begins another. */
  messageCount: number;
  isInMessage: boolean;
  answerKey: string | null;
  costUsd: number;
}

export type AcpStep = AdapterStep<AcpState> & { dialect: Dialect };

export const isInTurn = ({ state }: AcpStep): boolean =>
  Object.values(state.calls).some((purpose) => purpose === "prompt" || purpose === "summary");
