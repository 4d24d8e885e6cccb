// ACP has no common approval modes, so Cockpit applies the task's mode to each request itself.
import { isAbsolute, resolve } from "node:path";
import type { Response } from "../../core/rule.ts";
import { isInside } from "../../helpers/paths.ts";
import { askApproval, askQuestions, isGranted, takeRequest } from "../content.ts";
import { read } from "../frame-checks.ts";
import { type RpcId, reply } from "../json-rpc.ts";
import type { PermissionRequest } from "./frames.ts";
import { type AcpStep, isInTurn, type Pending, type Permission, type ToolFacts } from "./state.ts";
import { factsOf } from "./updates.ts";

/** Replies with the first of these kinds of option that the agent offers, or cancels if it offers none of them. */
function choose(step: AcpStep, { id, options }: Permission, kinds: string[]): void {
  const optionId = kinds.map((kind) => options[kind]).find((candidate) => candidate !== undefined);
  reply(step, id, { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } });
}

const alwaysKinds = ({ dialect }: AcpStep): string[] =>
  dialect.savesGrants ? ["allow_once"] : ["allow_always", "allow_once"];

function settle(step: AcpStep, pending: Pending, response: Response | null): void {
  if ("extension" in pending) {
    const result = step.dialect.extensions?.[pending.extension]?.reply(pending.params, response);
    reply(step, pending.id, result ?? {});
  } else if (response?.kind !== "approve") {
    choose(step, pending, response ? ["reject_once", "reject_always"] : []);
  } else if (response.scope === "once") {
    choose(step, pending, ["allow_once"]);
  } else {
    step.emit({ kind: "granted", grants: [pending.grant] });
    choose(step, pending, alwaysKinds(step));
  }
}

/** Returns whether the dialect knows this request. No approval mode answers a question. */
export function receiveExtension(step: AcpStep, id: RpcId, extension: string, unchecked: unknown): boolean {
  const { extensions = {} } = step.dialect;
  // The agent chose the name, so it may be an inherited one such as "constructor".
  const known = Object.hasOwn(extensions, extension) ? extensions[extension] : undefined;
  if (!known) return false;
  const params = read(known.schema, unchecked, "a question or plan");
  const asked = known.ask(params);
  const pending = { id, extension, params };
  if (step.state.cancelling) settle(step, pending, null);
  else if ("plan" in asked && step.config.options.approvalMode === "full-access")
    settle(step, pending, { kind: "approve", scope: "once" });
  else {
    step.state.requests[id] = pending;
    if ("plan" in asked) askApproval(step, String(id), "plan", asked.plan);
    else askQuestions(step, String(id), extension, asked.questions);
  }
  return true;
}

function modeAllows({ config }: AcpStep, { kind, paths }: ToolFacts): boolean {
  const mode = config.options.approvalMode;
  const folders = [config.directory, ...config.otherFolders];
  const isOwn = (path: string): boolean =>
    isAbsolute(path) && folders.some((folder) => isInside(resolve(path), folder));
  return (
    mode === "full-access" || (mode === "accept-edits" && kind === "edit" && paths.length > 0 && paths.every(isOwn))
  );
}

export function receivePermissionRequest(step: AcpStep, id: RpcId, request: PermissionRequest, mayWait = true): void {
  const facts = factsOf(step, request.toolCall);
  if (mayWait && !step.state.cancelling && step.dialect.lacksInput?.(facts)) {
    step.state.early[request.toolCall.toolCallId] = { id, request };
    return;
  }
  const question = step.dialect.asQuestion?.(request, facts);
  if (question && receiveExtension(step, id, question.extension, question.params)) return;
  const pending: Permission = {
    id,
    grant: JSON.stringify([facts.kind, facts.command ?? [facts.title, ...facts.paths]]),
    options: Object.fromEntries(request.options.map(({ kind, optionId }) => [kind, optionId]).reverse()),
  };
  if (step.state.cancelling) return choose(step, pending, []);
  if (isGranted(step, [pending.grant])) return choose(step, pending, alwaysKinds(step));
  if (modeAllows(step, facts) && "allow_once" in pending.options) return choose(step, pending, ["allow_once"]);
  step.state.requests[id] = pending;
  askApproval(step, String(id), facts.kind, facts.detail);
}

export function takeUpEarlyRequest(step: AcpStep, toolCallId: string): void {
  const early = takeRequest(step.state.early, toolCallId);
  if (early) receivePermissionRequest(step, early.id, early.request, false);
}

export function respond(step: AcpStep, requestId: string, response: Response): void {
  const pending = takeRequest(step.state.requests, requestId);
  if (!pending) return;
  settle(step, pending, response);
  // A request outside any prompt counts as a turn of its own. The agent sends no end for that turn, so end it here.
  if (!isInTurn(step) && Object.keys(step.state.requests).length === 0) {
    step.emit({ kind: "turnEnded", outcome: { kind: "done" }, answerKey: null });
  }
}

export function withdrawAll(step: AcpStep): void {
  for (const { id } of Object.values(step.state.early)) reply(step, id, { outcome: { outcome: "cancelled" } });
  step.state.early = {};
  for (const pending of Object.values(step.state.requests)) settle(step, pending, null);
  step.state.requests = {};
}
