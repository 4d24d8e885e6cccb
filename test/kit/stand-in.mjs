// A stand-in ACP agent, for faults and load. A prompt that is a JSON array is a list of steps; any other is echoed.
// Its arguments are faults and abilities. It logs each frame that it gets to $STAND_IN_LOG.
import { appendFileSync, closeSync, existsSync, readFileSync, writeFileSync } from "node:fs";

const has = (flag) => process.argv.includes(flag);
const { STAND_IN_LOG: log, ANTHROPIC_BASE_URL: modelUrl } = process.env;
const awaited = new Map();
let lastRequest = 0;
let sessionId;
let isSignedIn = !has("--signed-out") && !has("--wants-sign-in");
let stopTurn = () => {};

const write = (bytes) => new Promise((resolve) => process.stdout.write(bytes, resolve));
const line = (frame) => `${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`;
const updateLine = (update, id = sessionId) => line({ method: "session/update", params: { sessionId: id, update } });
const chunk = (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
const say = (text) => write(updateLine(chunk(text)));

function request(method, params) {
  const id = lastRequest++;
  write(line({ id, method, params: { sessionId, ...params } }));
  return new Promise((resolve) => awaited.set(id, resolve));
}

async function askPermission(toolCall) {
  // Not in the usual order, so that a client which picks by position fails.
  const options = ["reject_once", "allow_always", "allow_once"].map((kind) => ({
    kind,
    name: kind,
    optionId: `id-${kind}`,
  }));
  const { result } = await request("session/request_permission", {
    toolCall: { toolCallId: `call-${lastRequest}`, ...toolCall },
    options,
  });
  return result.outcome.optionId?.slice(3) ?? "cancelled";
}

const askToRun = (command) => askPermission({ title: "Run", kind: "execute", rawInput: { command } });

const steps = {
  say,
  pid: () => say(String(process.pid)),
  env: () => say(JSON.stringify(process.env)),
  big: (length) => say("x".repeat(length)),
  raw: write,
  write: ([path, content]) => writeFileSync(path, content),
  /** Says each decision, joined by commas. */
  ask: async (commands) => say((await Promise.all([commands].flat().map(askToRun))).join()),
  /** Runs the command if it is allowed. After a cancel, no further step is taken. */
  async run(command) {
    const decision = await askToRun(command);
    if (decision === "cancelled") await steps.hang();
    if (decision.startsWith("allow")) await steps.shell(command);
  },
  edit: async (path) =>
    say(
      await askPermission({
        title: "Edit",
        kind: "edit",
        content: [{ type: "diff", path, oldText: "a", newText: "b" }],
      }),
    ),
  request: async ([method, params]) => say(JSON.stringify(await request(method, params))),
  tool: (title) => write(updateLine({ sessionUpdate: "tool_call", toolCallId: title, title, status: "completed" })),
  update: (update) => write(updateLine(update)),
  /** Asks, takes the request back once the scripted model has answered, and says the reply. */
  async retract(command) {
    const [requestId, decision] = [lastRequest, askToRun(command)];
    await steps.model();
    await write(line({ method: "$/cancel_request", params: { requestId } }));
    await say(await decision);
  },
  otherSession: (text) => write(updateLine(chunk(text), "sub-agent")),
  /** Says what the scripted model says, which lets a test hold the turn open. */
  async model() {
    const response = await fetch(`${modelUrl}/v1/messages`, {
      method: "POST",
      body: JSON.stringify({ pid: process.pid }),
    });
    await say((await response.json()).content[0].text);
  },
  /** One UTF-16 unit to a frame, and one byte to a write. */
  async trickle(text) {
    for (const byte of Buffer.from(
      text
        .split("")
        .map((unit) => updateLine(chunk(unit)))
        .join(""),
    ))
      await write(Buffer.of(byte));
  },
  async bytewise(text) {
    for (const byte of Buffer.from(updateLine(chunk(text)))) await write(Buffer.of(byte));
  },
  async shell(script) {
    const { execFileSync } = await import("node:child_process");
    await say(execFileSync("sh", ["-c", script], { encoding: "utf8" }));
  },
  hang: () => new Promise(() => {}),
  /** Ends the turn for another reason than `end_turn`. */
  stop(reason) {
    stopTurn(reason);
    return steps.hang();
  },
  fail: (message) => Promise.reject(new Error(message)),
  exit(status) {
    process.stderr.write("stand-in: giving up\n", () => process.exit(status));
    return steps.hang();
  },
};

const questionStyles = {
  async cursor({ question, options }) {
    const questions = [
      { id: "q", prompt: question, options: options.map(({ label }) => ({ id: `id-${label}`, label })) },
    ];
    return (await request("cursor/ask_question", { toolCallId: "ask", questions })).result;
  },
  async antigravity({ question, options }) {
    const toolCall = { toolCallId: "interaction_1", title: question };
    const choices = options.map(({ label }) => ({ optionId: `id-${label}`, name: label, kind: "allow_once" }));
    return (await request("session/request_permission", { toolCall, options: choices })).result;
  },
};

/** With `--as AGENT`, the scripted model leads, and questions follow that agent's published protocol. */
async function followModel(prompt) {
  const historyFile = `${process.env.TMPDIR}/${sessionId}.history`;
  for (let news = prompt; ; ) {
    appendFileSync(historyFile, JSON.stringify(news));
    const body = JSON.stringify({ history: readFileSync(historyFile, "utf8"), args: process.argv });
    const [{ text, input }] = (await (await fetch(`${modelUrl}/v1/messages`, { method: "POST", body })).json()).content;
    if (text) return say(text);
    if (input.questions)
      news = await questionStyles[process.argv[process.argv.indexOf("--as") + 1]](input.questions[0]);
    else if ((await askToRun(input.command)).startsWith("allow")) await steps.shell(input.command);
  }
}

async function runSteps(prompt) {
  // After a cut-off turn or a handover, the request stands below Cockpit's own words.
  const text = (has("--diligent") && prompt.match(/^\[\{.*$/gm)?.at(-1)) || prompt;
  const reaction = `${process.env.TMPDIR}/reaction.json`;
  const list = text.startsWith("[{") ? text : existsSync(reaction) && readFileSync(reaction, "utf8");
  if (!list) return say(`echo: ${text}`);
  for (const step of JSON.parse(list)) for (const [name, argument] of Object.entries(step)) await steps[name](argument);
}

const select = (category, values) => ({
  id: category,
  name: category,
  category,
  type: "select",
  currentValue: values[0],
  options: values.map((value) => ({ value, name: value })),
});
const configOptions = [select("model", ["small", "large"]), select("thought_level", ["low", "high"])];

const methods = {
  initialize: () => ({
    protocolVersion: 1,
    agentCapabilities: { loadSession: !has("--forgetful"), promptCapabilities: { image: !has("--blind") } },
    authMethods: has("--wants-sign-in") ? [{ id: "key", name: "Key" }] : [],
  }),
  authenticate() {
    isSignedIn = !has("--signed-out");
    return {};
  },
  "session/set_mode": () => ({}),
  async "session/new"() {
    if (!isSignedIn) throw Object.assign(new Error("Authentication required"), { code: -32000 });
    sessionId = `session-${process.pid}`;
    const availableCommands = [{ name: "goal", description: "Work to a goal" }];
    if (has("--goals")) await write(updateLine({ sessionUpdate: "available_commands_update", availableCommands }));
    const availableModes = ["yolo", ...(has("--never-asks") ? [] : ["default"])].map((id) => ({ id, name: id }));
    return { sessionId, configOptions, modes: has("--yolo") ? { currentModeId: "yolo", availableModes } : undefined };
  },
  async "session/load"(params) {
    sessionId = params.sessionId;
    await say("replayed history");
    return { configOptions };
  },
  "session/set_config_option": () => ({ configOptions }),
  async "session/prompt"({ prompt }) {
    const stopped = new Promise((resolve) => {
      stopTurn = resolve;
    });
    return {
      stopReason: await Promise.race([
        (has("--as") ? followModel(prompt) : runSteps(prompt.at(-1).text)).then(() => "end_turn"),
        stopped,
      ]),
      usage: { inputTokens: 7, outputTokens: 3 },
    };
  },
  "session/cancel": () => has("--ignore-cancel") || stopTurn("cancelled"),
};

async function receive(frame) {
  // A sandbox cannot write the log.
  if (log && !process.env.SANDBOX_RUNTIME) appendFileSync(log, `${JSON.stringify({ pid: process.pid, ...frame })}\n`);
  const { id, method, params } = frame;
  if (!method) return awaited.get(id)(frame);
  if (has("--mute")) return;
  try {
    if (!methods[method]) throw Object.assign(new Error("Method not found"), { code: -32601 });
    const result = await methods[method](params);
    if (id !== undefined) write(line({ id, result }));
  } catch ({ code = -32603, message }) {
    write(line({ id, error: { code, message } }));
  }
}

if (has("--banner")) write('Welcome!\n{broken\n42\nnull\n{"method":"session/update"}\n');
if (has("--mute") || has("--close-stdin")) process.stderr.write("stand-in: not listening\n");
if (has("--close-stdin")) {
  closeSync(0);
  setInterval(() => {}, 1000);
  // Answers the greeting unread, so that the next write finds the pipe broken.
  write(line({ id: 1, result: methods.initialize() }));
} else {
  let unfinished = "";
  process.stdin.setEncoding("utf8").on("data", (text) => {
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const whole of lines) receive(JSON.parse(whole));
  });
}
