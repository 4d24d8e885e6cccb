// An agent's models, which only the running agent can tell.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Adapter, AgentConfig } from "../agents/adapter.ts";
import { agentWithId } from "../agents/table.ts";
import { type AdapterInput, translate } from "../agents/translate.ts";
import { CockpitError, messageOf } from "../contract/errors.ts";
import type { Environment } from "../contract/home.ts";
import type { ModelChoice } from "../contract/views.ts";
import { LineSplitter, parseObject } from "../keeper/lines.ts";
import { endTree } from "../keeper/process-tree.ts";
import { MARK_VARIABLE } from "../keeper/wire.ts";
import type { Context } from "./context.ts";
import { commandOf } from "./programs.ts";

const ASK_MS = 20_000;
const FRESH_MS = 10 * 60 * 1000;
const STDERR_TAIL = 2000;

/** It holds no work, so it needs no keeper: it ends with its input if the daemon dies. */
async function askAgent(
  adapter: Adapter,
  command: string[],
  environment: Environment,
  directory: string,
): Promise<ModelChoice[]> {
  const config: AgentConfig = {
    directory,
    otherFolders: [],
    mediaFolder: directory,
    resume: null,
    systemPrompt: "",
    cockpit: null,
    isRoot: process.getuid?.() === 0,
    options: { model: null, effort: null, serviceTier: null, approvalMode: null },
    grants: [],
  };
  const { args, variables } = adapter.launch(config);
  const [program = "", ...firstArgs] = command;
  const mark = randomUUID();
  const env = { ...environment, ...variables, [MARK_VARIABLE]: mark };
  const child = spawn(program, [...firstArgs, ...args], { cwd: directory, env, detached: true });
  const lines = new LineSplitter();
  let state = adapter.initialState();
  let stderr = "";
  let timer: NodeJS.Timeout | undefined;
  return new Promise<ModelChoice[]>((resolve, reject) => {
    const step = (input: AdapterInput): void => {
      const translation = translate(adapter, state, config, input);
      state = translation.state;
      for (const { text } of translation.lines) child.stdin.write(text);
      for (const event of translation.events) if (event.kind === "startFailed") reject(new Error(event.message));
      if (translation.models) resolve(translation.models);
    };
    timer = setTimeout(() => reject(new Error(`no answer within ${ASK_MS / 1000} s`)), ASK_MS);
    child.on("error", reject).on("close", () => reject(new Error(stderr.trim() || "it exited")));
    // Its exit says more than a broken pipe does.
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-STDERR_TAIL);
    });
    child.stdout.on("data", (chunk: Buffer) => {
      for (const frame of lines.push(chunk).map(parseObject)) if (frame) step({ kind: "frame", frame });
    });
    step({ kind: "greet" });
  }).finally(() => {
    clearTimeout(timer);
    return endTree(mark, null);
  });
}

export class Catalog {
  private readonly answers = new Map<string, Promise<ModelChoice[]>>();

  constructor(private readonly context: Context) {}

  async modelsOf(agentType: string, environment: Environment): Promise<ModelChoice[]> {
    const { adapter, name } = agentWithId(agentType);
    if (!adapter) return [];
    const command = commandOf(this.context.settings, agentType, environment);
    const key = JSON.stringify([agentType, command, environment]);
    let answer = this.answers.get(key);
    if (!answer) {
      answer = askAgent(adapter, command, environment, this.context.paths.bin);
      this.answers.set(key, answer);
      setTimeout(() => this.answers.delete(key), FRESH_MS).unref();
    }
    return answer.catch((error: unknown) => {
      this.answers.delete(key);
      const message = `${name} could not list its models: ${messageOf(error)}. Check that it starts and is signed in.`;
      throw new CockpitError("agent_not_available", message);
    });
  }
}
