// Codex's approvals and questions.

import type { Response } from "../../core/rule.ts";
import { unhandled } from "../../helpers/unhandled.ts";
import { askApproval, askQuestions, isGranted, takeRequest } from "../content.ts";
import { read } from "../frame-checks.ts";
import { type RpcId, refuseUnknown, reply } from "../json-rpc.ts";
import { type ApprovalRequest, type CodexQuestion, codexRequest } from "./frames.ts";
import type { CodexStep, Pending } from "./state.ts";

type Approval = { pending: Exclude<Pending, { kind: "question" }>; detail: string };

const withReason = (detail: string, { reason }: { reason?: string }): string =>
  reason ? `${detail}\nReason: ${reason}` : detail;

/** The grants mirror what Codex remembers for a session, so that they can outlast its process. */
function describeApproval(step: CodexStep, id: RpcId, request: ApprovalRequest): Approval {
  switch (request.method) {
    case "item/commandExecution/requestApproval": {
      const {
        command,
        cwd,
        reason,
        additionalPermissions = null,
        networkApprovalContext: network = null,
      } = request.params;
      const grant = JSON.stringify(["command", command, cwd, Boolean(reason), additionalPermissions, network]);
      const detail = withReason(command ?? `Network access: ${JSON.stringify(network)}`, request.params);
      return { pending: { id, kind: "decision", grants: [grant] }, detail };
    }
    case "item/fileChange/requestApproval": {
      const { paths = [], detail = "Change files" } = step.state.fileChanges[request.params.itemId] ?? {};
      const grants = paths.map((path) => JSON.stringify(["file", path]));
      return { pending: { id, kind: "decision", grants }, detail: withReason(detail, request.params) };
    }
    case "item/permissions/requestApproval": {
      const { permissions } = request.params;
      const grant = JSON.stringify(["permissions", permissions]);
      const detail = withReason(`Further permissions: ${JSON.stringify(permissions)}`, request.params);
      return { pending: { id, kind: "permissions", grants: [grant], permissions }, detail };
    }
    case "mcpServer/elicitation/request": {
      const { serverName, message, url, _meta: meta } = request.params;
      const detail = [message, url, meta?.tool_params && JSON.stringify(meta.tool_params)].filter(Boolean).join("\n");
      return { pending: { id, kind: "elicitation", grants: [JSON.stringify(["mcp", serverName, message])] }, detail };
    }
    default:
      return unhandled(request);
  }
}

function verdict(pending: Pending, response: Response): object {
  const scope = response.kind === "approve" ? response.scope : null;
  switch (pending.kind) {
    case "decision":
      if (scope === null) return { decision: "decline" };
      return { decision: scope === "always" ? "acceptForSession" : "accept" };
    case "permissions":
      return { permissions: scope ? pending.permissions : {}, scope: scope === "always" ? "session" : "turn" };
    case "elicitation":
      return { action: scope ? "accept" : "decline", content: scope ? {} : null };
    case "question": {
      const answers = Object.entries(response.kind === "answer" ? response.answers : {});
      return { answers: Object.fromEntries(answers.map(([id, choices]) => [id, { answers: choices }])) };
    }
    default:
      return unhandled(pending);
  }
}

function receiveQuestions(step: CodexStep, id: RpcId, asked: CodexQuestion[]): void {
  step.state.requests[id] = { id, kind: "question" };
  const questions = asked.map(({ id, question, options, isOther = false }) => ({
    id,
    question,
    options: (options ?? []).map(({ label, description = "" }) => ({ label, description })),
    multiSelect: false,
    allowFreeText: isOther || !options?.length,
  }));
  askQuestions(step, String(id), "requestUserInput", questions);
}

export function receiveRequest(step: CodexStep, id: RpcId, method: string, params: unknown): void {
  const request = read(codexRequest, { method, params }, "a Codex request");
  if (!request) return refuseUnknown(step, id, method);
  if (request.method === "item/tool/requestUserInput") return receiveQuestions(step, id, request.params.questions);
  const { pending, detail } = describeApproval(step, id, request);
  // An approval cannot fill in a form's required fields.
  const needsForm =
    request.method === "mcpServer/elicitation/request" && request.params.requestedSchema?.required?.length;
  if (step.state.cancelling || needsForm) {
    return reply(step, id, verdict(pending, { kind: "deny" }));
  }
  if (isGranted(step, pending.grants)) return reply(step, id, verdict(pending, { kind: "approve", scope: "always" }));
  step.state.requests[id] = pending;
  askApproval(step, String(id), method.split("/")[1] ?? method, detail);
}

export function respond(step: CodexStep, requestId: string, response: Response): void {
  const pending = takeRequest(step.state.requests, requestId);
  if (!pending) return;
  if (pending.kind !== "question" && response.kind === "approve" && response.scope === "always") {
    step.emit({ kind: "granted", grants: pending.grants });
  }
  reply(step, pending.id, verdict(pending, response));
}
