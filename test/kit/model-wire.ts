// How each provider's HTTP API spells a scripted reply.
import { randomUUID } from "node:crypto";

type Content =
  /** A streamed text stops half-way until `pause` settles, or for good with `isCut`. */
  | { text: string; pause?: Promise<unknown>; isCut?: true; stop?: "refusal" | "max_tokens" }
  | { command: string; outsideSandbox?: boolean }
  | { question: string; options: string[] }
  | { tool: string; input: unknown; namespace?: string };

/** Each costs 100 tokens in and 10 out. */
export type Reply = Content & { thinking?: string; headers?: Record<string, string> };

const newId = (prefix) => `${prefix}_${randomUUID().replaceAll("-", "")}`;
const halves = (text: string) => {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")];
};
const describeOptions = (labels: string[]) => labels.map((label) => ({ label, description: `Pick ${label}` }));

function anthropicBlock(reply: Reply) {
  if ("text" in reply) return { type: "text", text: reply.text };
  const use = (name, input) => ({ type: "tool_use", id: newId("toolu"), name, input });
  if ("command" in reply) return use("Bash", { command: reply.command });
  if ("tool" in reply) return use(reply.tool, reply.input);
  const { question, options } = reply;
  return use("AskUserQuestion", {
    questions: [{ question, header: "Choice", multiSelect: false, options: describeOptions(options) }],
  });
}

export function anthropicMessage(reply: Reply, model: string) {
  const block = anthropicBlock(reply);
  return {
    id: newId("msg"),
    type: "message",
    role: "assistant",
    model,
    content: [block],
    stop_reason: "text" in reply ? (reply.stop ?? "end_turn") : "tool_use",
    usage: { input_tokens: 100, output_tokens: 10 },
  };
}

export function anthropicEvents(reply: Reply, model: string) {
  const message = anthropicMessage(reply, model);
  const [block] = message.content;
  const [opening, deltas] =
    "text" in block
      ? [{ ...block, text: "" }, halves(block.text).map((text) => ({ type: "text_delta", text }))]
      : [{ ...block, input: {} }, [{ type: "input_json_delta", partial_json: JSON.stringify(block.input) }]];
  const thought = [
    { type: "thinking", thinking: "", signature: "" },
    [
      { type: "thinking_delta", thinking: reply.thinking },
      { type: "signature_delta", signature: "c2lnbmVk" },
    ],
  ];
  const blocks = [...(reply.thinking ? [thought] : []), [opening, deltas]] as [object, object[]][];
  return [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    ...blocks.flatMap(([content_block, parts], index) => [
      { type: "content_block_start", index, content_block },
      ...parts.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: message.stop_reason }, usage: message.usage },
    { type: "message_stop" },
  ];
}

/**
 * Like a real model, the script asks to leave a read-only sandbox. Otherwise Codex tries an approved command inside
 * first, and tries again outside only if it fails within a moment, which on a busy machine it may not.
 */
const isReadOnly = (body) =>
  [...JSON.stringify(body).matchAll(/sandbox_mode` is `([a-z-]+)/g)].at(-1)?.[1] === "read-only";

function openAiItem(reply: Reply, body) {
  if ("text" in reply) {
    return {
      type: "message",
      id: newId("msg"),
      role: "assistant",
      content: [{ type: "output_text", text: reply.text }],
    };
  }
  const call = (name, input, namespace?) => ({
    type: "function_call",
    id: newId("fc"),
    call_id: newId("call"),
    name,
    namespace,
    arguments: JSON.stringify(input),
  });
  if ("tool" in reply && typeof reply.input === "string") {
    return { type: "custom_tool_call", id: newId("ctc"), call_id: newId("call"), name: reply.tool, input: reply.input };
  }
  if ("tool" in reply) return call(reply.tool, reply.input, reply.namespace);
  if ("command" in reply) {
    const escalation = (reply.outsideSandbox ?? isReadOnly(body)) && {
      sandbox_permissions: "require_escalated",
      justification: "Scripted",
    };
    return call("exec_command", { cmd: reply.command, yield_time_ms: 30_000, ...escalation });
  }
  const { question, options } = reply;
  return call("request_user_input", {
    questions: [{ id: "choice", header: "Choice", question, options: describeOptions(options) }],
  });
}

export function openAiEvents(reply: Reply, body) {
  const id = newId("resp");
  const item = openAiItem(reply, body);
  const streamed =
    "text" in reply
      ? [
          { type: "response.output_item.added", item: { ...item, content: [] } },
          ...halves(reply.text).map((delta) => ({ type: "response.output_text.delta", item_id: item.id, delta })),
        ]
      : [];
  const thought = { type: "reasoning", id: newId("rs"), summary: [{ type: "summary_text", text: reply.thinking }] };
  const usage = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };
  return [
    { type: "response.created", response: { id } },
    ...(reply.thinking ? [{ type: "response.output_item.done", item: thought }] : []),
    ...streamed,
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id, usage } },
  ];
}

/** Grok and OpenCode name their tools differently, so the request's own list says which to call. */
function chatToolCall(reply: Exclude<Reply, { text: string }>, offered: string[]) {
  const named = (pattern: RegExp) => offered.find((name) => pattern.test(name));
  if ("tool" in reply) return [reply.tool, reply.input];
  if ("command" in reply)
    return [named(/^(bash|run_terminal_c\w+)$/), { command: reply.command, description: "Scripted" }];
  return [
    named(/question$/),
    { questions: [{ question: reply.question, header: "Choice", options: describeOptions(reply.options) }] },
  ];
}

function chatMessage(reply: Reply, body) {
  if ("text" in reply) return { role: "assistant", content: reply.text };
  const [name, input] = chatToolCall(
    reply,
    body.tools.map((tool) => tool.function.name),
  );
  return {
    role: "assistant",
    tool_calls: [
      { index: 0, id: newId("call"), type: "function", function: { name, arguments: JSON.stringify(input) } },
    ],
  };
}

const chatEnvelope = (model: string, object: string) => ({ id: newId("chat"), object, created: 1, model });
const chatUsage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };

export const chatCompletion = (reply: Reply, body) => ({
  ...chatEnvelope(body.model, "chat.completion"),
  choices: [{ index: 0, message: chatMessage(reply, body), finish_reason: "stop" }],
  usage: chatUsage,
});

export function chatEvents(reply: Reply, body) {
  const envelope = chatEnvelope(body.model, "chat.completion.chunk");
  const thought = { role: "assistant", reasoning_content: reply.thinking };
  const finish =
    "text" in reply ? ({ refusal: "content_filter", max_tokens: "length" }[reply.stop!] ?? "stop") : "tool_calls";
  return [
    ...(reply.thinking ? [{ ...envelope, choices: [{ index: 0, delta: thought, finish_reason: null }] }] : []),
    { ...envelope, choices: [{ index: 0, delta: chatMessage(reply, body), finish_reason: null }] },
    {
      ...envelope,
      choices: [{ index: 0, delta: {}, finish_reason: finish }],
      usage: chatUsage,
    },
  ];
}

function geminiPart(reply: Reply) {
  if ("text" in reply) return { text: reply.text };
  if ("tool" in reply) return { functionCall: { name: reply.tool, args: reply.input } };
  if ("command" in reply) return { functionCall: { name: "run_shell_command", args: { command: reply.command } } };
  throw new Error("Gemini CLI has no question tool over ACP");
}

export function geminiResponse(reply: Reply) {
  const parts = [...(reply.thinking ? [{ thought: true, text: reply.thinking }] : []), geminiPart(reply)];
  const finishReason = ("text" in reply && { refusal: "SAFETY", max_tokens: "MAX_TOKENS" }[reply.stop!]) || "STOP";
  return {
    candidates: [{ index: 0, content: { role: "model", parts }, finishReason }],
    usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 },
  };
}
