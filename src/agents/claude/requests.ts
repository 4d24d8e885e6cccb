// Claude Code's approvals and questions.
import type { Response } from "../../core/change.ts";
import { askApproval, askQuestions, describeEdit } from "../content.ts";
import { answersByText, toQuestions } from "../questions.ts";
import type { ToolInput, ToolRequest } from "./frames.ts";
import type { ClaudeStep, Pending } from "./state.ts";

/** A grant is one of Claude's own rules, such as `Bash(npm test)`, or a folder behind this prefix. */
const FOLDER_GRANT = "folder:";

export function splitGrants(grants: string[]): { rules: string[]; folders: string[] } {
  const isFolder = (grant: string): boolean => grant.startsWith(FOLDER_GRANT);
  return {
    rules: grants.filter((grant) => !isFolder(grant)),
    folders: grants.filter(isFolder).map((grant) => grant.slice(FOLDER_GRANT.length)),
  };
}

const spellRule = (tool: string, content?: string): string =>
  content ? `${tool}(${content.replace(/[\\()]/g, "\\$&")})` : tool;

function readRule(rule: string): { toolName: string; ruleContent?: string } {
  const [, toolName = rule, content] = /^([^(]+)\((.*)\)$/s.exec(rule) ?? [];
  return { toolName, ruleContent: content?.replace(/\\([\\()])/g, "$1") };
}

/** Suggestions that change the whole mode are left out. With no rule among the rest, the grant is this very action. */
function grantsFor({ tool_name: tool, input, permission_suggestions: suggestions = [] }: ToolRequest): string[] {
  const rules = suggestions
    .filter(({ type, behavior }) => type === "addRules" && behavior === "allow")
    .flatMap(({ rules = [] }) => rules.map(({ toolName, ruleContent }) => spellRule(toolName, ruleContent)));
  const folders = suggestions
    .filter(({ type }) => type === "addDirectories")
    .flatMap(({ directories = [] }) => directories.map((folder) => FOLDER_GRANT + folder));
  if (rules.length > 0) return [...rules, ...folders];
  if (input.file_path) return [spellRule(tool === "Read" ? tool : "Edit", `/${input.file_path}`), ...folders];
  // A star in a rule is a wildcard, which would allow more than was shown.
  return input.command && !input.command.includes("*") ? [spellRule(tool, input.command), ...folders] : folders;
}

export function describeTool(tool: string, input: ToolInput): string {
  const replacement = input.new_string ?? input.content;
  if (input.file_path && replacement !== undefined) {
    return `${tool} ${describeEdit(input.file_path, input.old_string, replacement)}`;
  }
  if (input.file_path && tool === "Read") return `${tool} ${input.file_path}`;
  return (tool === "Bash" ? input.command : input.plan) ?? `${tool} ${JSON.stringify(input)}`;
}

export function receiveRequest(step: ClaudeStep, id: string, request: ToolRequest): void {
  if (request.subtype !== "can_use_tool") {
    const error = `Cockpit does not offer ${request.subtype}`;
    step.write({ type: "control_response", response: { subtype: "error", request_id: id, error } });
    return;
  }
  const { tool_name: tool, input } = request;
  if (tool !== "AskUserQuestion" || !input.questions) {
    step.state.requests[id] = { kind: "approval", grants: grantsFor(request) };
    askApproval(step, id, tool, describeTool(tool, input));
    return;
  }
  step.state.requests[id] = { kind: "question", questions: input.questions };
  askQuestions(step, id, tool, toQuestions(input.questions));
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
  const { rules, folders } = splitGrants(pending.grants);
  // The session destination writes no file into the repository.
  const updatedPermissions = [
    { type: "addRules", rules: rules.map(readRule), behavior: "allow", destination: "session" },
    { type: "addDirectories", directories: folders, destination: "session" },
  ];
  return { behavior: "allow", updatedPermissions };
}

export function respond(step: ClaudeStep, id: string, response: Response): void {
  const pending = step.state.requests[id];
  if (!pending) return;
  delete step.state.requests[id];
  const answer = { subtype: "success", request_id: id, response: verdict(step, pending, response) };
  step.write({ type: "control_response", response: answer });
}
