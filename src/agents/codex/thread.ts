// Opening a Codex thread, and changing its settings.
import type { ApprovalMode, MediaKind, ModelChoice, ServiceTier } from "../../contract/views.ts";
import type { AgentConfig } from "../adapter.ts";
import { call } from "../json-rpc.ts";
import type { ListedModel, ThreadOpened } from "./frames.ts";
import type { CodexStep } from "./state.ts";

const modes = {
  supervised: { approvalPolicy: "untrusted", approvalsReviewer: "user", sandbox: "read-only" },
  "accept-edits": { approvalPolicy: "on-request", approvalsReviewer: "user", sandbox: "workspace-write" },
  auto: { approvalPolicy: "on-request", approvalsReviewer: "auto_review", sandbox: "workspace-write" },
  "full-access": { approvalPolicy: "never", approvalsReviewer: "user", sandbox: "danger-full-access" },
} as const satisfies Record<ApprovalMode, object>;

const sandboxTypes = {
  "read-only": "readOnly",
  "workspace-write": "workspaceWrite",
  "danger-full-access": "dangerFullAccess",
} as const;

const tierIds: Record<ServiceTier, string> = { standard: "default", fast: "priority", ultrafast: "ultrafast" };

/** Longer than any wait that an agent is likely to ask of `task_wait`. */
const TOOL_TIMEOUT_SECONDS = 24 * 60 * 60;

const WITHOUT_TOOLS = {
  web_search: "disabled",
  ...Object.fromEntries(
    ["shell_tool", "unified_exec", "multi_agent", "goals", "apps", "plugins"].map((name) => [
      `features.${name}`,
      false,
    ]),
  ),
};

export function toModelChoice(model: ListedModel): ModelChoice {
  const listedTiers = ["default", ...(model.serviceTiers ?? []).map(({ id }) => id)];
  return {
    id: model.id,
    name: model.displayName ?? model.id,
    isDefault: model.isDefault ?? false,
    efforts: (model.supportedReasoningEfforts ?? []).map(({ reasoningEffort }) => reasoningEffort),
    serviceTiers: (Object.keys(tierIds) as ServiceTier[]).filter((tier) => listedTiers.includes(tierIds[tier])),
    media: (["image", "audio"] as MediaKind[]).filter((kind) => (model.inputModalities ?? ["image"]).includes(kind)),
  };
}

function configOverrides({ cockpit, options, otherFolders }: AgentConfig): object {
  if (!cockpit) return WITHOUT_TOOLS;
  const [command, ...args] = cockpit.command;
  return {
    "features.default_mode_request_user_input": true,
    // Codex's login shell would reset PATH. Its sandbox also blocks Cockpit's socket, hence the MCP server.
    "shell_environment_policy.set": cockpit.variables,
    "mcp_servers.cockpit": {
      command,
      args: [...args, "mcp"],
      env: cockpit.variables,
      tool_timeout_sec: TOOL_TIMEOUT_SECONDS,
      // Otherwise Codex may begin its turn before the server is up, and without its tools.
      required: true,
    },
    ...(options.effort && { model_reasoning_effort: options.effort }),
    ...(otherFolders.length > 0 && { "sandbox_workspace_write.writable_roots": otherFolders }),
  };
}

export function openThread(step: CodexStep): void {
  const { directory, options, resume, systemPrompt } = step.config;
  step.state.applied = { ...options };
  const method = resume ? (resume.borrowed ? "thread/fork" : "thread/resume") : "thread/start";
  call(step, "thread", method, {
    ...(resume && { threadId: resume.id, excludeTurns: true }),
    ...(resume?.upTo && { lastTurnId: resume.upTo }),
    ...modes[options.approvalMode ?? "supervised"],
    ...(options.model && { model: options.model }),
    ...(options.serviceTier && { serviceTier: tierIds[options.serviceTier] }),
    ephemeral: step.config.cockpit === null,
    cwd: directory,
    developerInstructions: systemPrompt,
    config: configOverrides(step.config),
  });
}

/** Reports the mode in force. If Codex did not enable its automatic reviewer, `auto` amounts to `accept-edits`. */
export function readBackMode(step: CodexStep, reviewer: string | undefined, reason?: string): void {
  const { applied } = step.state;
  if (!applied?.approvalMode || applied.approvalMode !== step.config.options.approvalMode) return;
  if (applied.approvalMode === "auto" && reviewer === "user") applied.approvalMode = "accept-edits";
  step.emit({ kind: "modeInForce", mode: applied.approvalMode, reason });
  step.state.modeInForce = applied.approvalMode;
}

export function threadOpened(step: CodexStep, { thread, approvalsReviewer }: ThreadOpened): void {
  step.state.threadId = thread.id;
  readBackMode(step, approvalsReviewer);
  step.emit({ kind: "goalAvailable", available: true });
  step.emit({ kind: "ready", remembers: step.config.resume !== null });
}

export function settingsRefused(step: CodexStep, reason: string): void {
  const { applied, modeInForce } = step.state;
  if (applied) applied.approvalMode = modeInForce;
  step.emit({ kind: "modeInForce", mode: modeInForce, reason });
}

function modeSettings(mode: ApprovalMode, writableRoots: string[]): object {
  const { sandbox, ...policy } = modes[mode];
  const roots = sandbox === "workspace-write" && { writableRoots };
  return { ...policy, sandboxPolicy: { type: sandboxTypes[sandbox], ...roots } };
}

export function configure(step: CodexStep): void {
  const { applied, threadId } = step.state;
  const { options, otherFolders } = step.config;
  const mode = options.approvalMode === applied?.approvalMode ? null : options.approvalMode;
  const changes = {
    ...(mode && modeSettings(mode, otherFolders)),
    ...(options.model !== applied?.model && { model: options.model }),
    ...(options.effort !== applied?.effort && { effort: options.effort }),
  };
  step.state.applied = { ...options };
  if (Object.keys(changes).length > 0) call(step, "settings", "thread/settings/update", { threadId, ...changes });
}
