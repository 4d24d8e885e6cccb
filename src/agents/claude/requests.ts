// Claude Code's approvals and questions.

import { createHash } from "node:crypto";
import type { Response } from "../../core/rule.ts";
import { askApproval, askQuestions, describeEdit, isGranted, takeRequest } from "../content.ts";
import { read } from "../frame-checks.ts";
import { answersByText, toQuestions } from "../questions.ts";
import { type ControlRequest, type ToolRequest, toolInput, toolRequest } from "./frames.ts";
import type { ClaudeStep, Pending } from "./state.ts";

/** A grant is one of Claude's own rules such as `Bash(npm test)`, a folder, or one exact action. */
type GrantKind = "rule" | "folder" | "exact";

const grant = (kind: GrantKind, value: string): string => `${kind}:${value}`;

export const grantsOfKind = (grants: string[], kind: GrantKind): string[] =>
  grants.filter((one) => one.startsWith(grant(kind, ""))).map((one) => one.slice(grant(kind, "").length));

/** Grants one exact action. Claude's own rules miss some actions, such as a command that redirects into a file. */
const exactGrant = ({ tool_name: tool, input }: ToolRequest): string =>
  grant(
    "exact",
    createHash("sha256")
      .update(JSON.stringify([tool, input.command ? [input.command, input.dangerouslyDisableSandbox] : input]))
      .digest("hex"),
  );

const spellRule = (tool: string, content?: string | null): string =>
  content ? `${tool}(${content.replace(/[\\()]/g, "\\$&")})` : tool;

function readRule(rule: string): { toolName: string; ruleContent?: string } {
  const [, toolName = rule, content] = /^([^(]+)\((.*)\)$/s.exec(rule) ?? [];
  return { toolName, ruleContent: content?.replace(/\\([\\()])/g, "$1") };
}

/** What "always" grants: the rules and folders that Claude suggests, or else the one file. Never a change of mode. */
function grantsFor(request: ToolRequest): string[] {
  const { tool_name: tool, input, permission_suggestions: suggestions = [] } = request;
  const rules = suggestions
    .filter(({ type, behavior }) => type === "addRules" && behavior === "allow")
    .flatMap(({ rules = [] }) => rules.map(({ toolName, ruleContent }) => spellRule(toolName, ruleContent)));
  const { file_path: path } = toolInput.parse(input);
  if (rules.length === 0 && path) rules.push(spellRule(tool === "Read" ? tool : "Edit", `/${path}`));
  const folders = suggestions
    .filter(({ type }) => type === "addDirectories")
    .flatMap(({ directories = [] }) => directories);
  return [
    exactGrant(request),
    ...rules.map((rule) => grant("rule", rule)),
    ...folders.map((folder) => grant("folder", folder)),
  ];
}

export function describeTool(tool: string, rawInput: Record<string, unknown>): string {
  const input = toolInput.parse(rawInput);
  const replacement = input.new_string ?? input.content;
  if (input.file_path && replacement !== undefined) {
    return `${tool} ${describeEdit(input.file_path, input.old_string, replacement)}`;
  }
  if (input.file_path && tool === "Read") return `${tool} ${input.file_path}`;
  return (tool === "Bash" ? input.command : input.plan) ?? `${tool} ${JSON.stringify(rawInput)}`;
}

export function receiveRequest(step: ClaudeStep, id: string, unchecked: ControlRequest): void {
  if (unchecked.subtype !== "can_use_tool") {
    const error = `Cockpit does not offer ${unchecked.subtype}`;
    step.write({ type: "control_response", response: { subtype: "error", request_id: id, error } });
    return;
  }
  const request = read(toolRequest, unchecked, "a permission request");
  const { tool_name: tool, input } = request;
  const { questions } = toolInput.parse(input);
  if (tool !== "AskUserQuestion" || !questions) {
    step.state.requests[id] = { kind: "approval", grants: grantsFor(request) };
    if (isGranted(step, [exactGrant(request)])) respond(step, id, { kind: "approve", scope: "once" });
    else askApproval(step, id, tool, describeTool(tool, input));
    return;
  }
  step.state.requests[id] = { kind: "question", questions };
  askQuestions(step, id, tool, toQuestions(questions));
}

function verdict(step: ClaudeStep, pending: Pending, response: Response): object {
  if (pending.kind === "question" && response.kind === "answer") {
    const { questions } = pending;
    const answers = answersByText(questions, response.answers).map(([question, choices]) => [
      question,
      choices.join(", "),
    ]);
    return { behavior: "allow", updatedInput: { questions, answers: Object.fromEntries(answers) } };
  }
  if (pending.kind !== "approval" || response.kind !== "approve") {
    return { behavior: "deny", message: "The user denied this action." };
  }
  if (response.scope === "once") return { behavior: "allow" };
  step.emit({ kind: "granted", grants: pending.grants });
  // With the destination "session", Claude writes no settings file into the repository.
  const updatedPermissions = [
    {
      type: "addRules",
      rules: grantsOfKind(pending.grants, "rule").map(readRule),
      behavior: "allow",
      destination: "session",
    },
    { type: "addDirectories", directories: grantsOfKind(pending.grants, "folder"), destination: "session" },
  ];
  return { behavior: "allow", updatedPermissions };
}

export function respond(step: ClaudeStep, id: string, response: Response): void {
  const pending = takeRequest(step.state.requests, id);
  if (!pending) return;
  const answer = { subtype: "success", request_id: id, response: verdict(step, pending, response) };
  step.write({ type: "control_response", response: answer });
}
