// Cockpit Agent is OpenCode, configured from Cockpit's settings at each start.

import { execFile } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import * as z from "zod";
import { OPENCODE_PROVIDER } from "../../agents/acp/dialects.ts";
import { COCKPIT_AGENT, signInAdvice } from "../../agents/table.ts";
import { nodeCommand } from "../../contract/built.ts";
import { errorFor, SaidError, saidOf, sentence } from "../../contract/sentences/index.ts";
import type { Environment } from "../../helpers/environment.ts";
import { messageOf } from "../../helpers/errors.ts";
import { webRequest } from "../../helpers/web-request.ts";
import type { Context } from "../context.ts";

const PACKAGE = "opencode-ai@1.19.5";
const OPENROUTER = { baseUrl: "https://openrouter.ai/api/v1", model: "openrouter/auto" };
const LIST_MS = 10_000;

/** OpenCode runs any tool that is not listed here without asking. All are set to ask, and Cockpit applies the mode. */
const PERMISSIONS = {
  "*": "ask",
  read: "allow",
  glob: "allow",
  grep: "allow",
  list: "allow",
  todowrite: "allow",
  skill: "allow",
  question: "deny",
  task: "deny",
};

export const managedOpenCode = ({ paths }: Context): string => join(paths.openCode, "node_modules", ".bin", "opencode");

/** Works in a folder of its own, as npm leaves a placeholder for the program, which would pass for an installed one. */
export async function installOpenCode({ paths }: Context, env: Environment): Promise<void> {
  mkdirSync(paths.openCode, { recursive: true });
  const incoming = mkdtempSync(join(paths.openCode, "incoming-"));
  const run = (program: string, ...args: string[]): Promise<unknown> =>
    promisify(execFile)(program, args, { cwd: incoming, env });
  // A package.json makes npm install into this folder. `--prefix` would too, but would also hide the user's global npm settings.
  writeFileSync(join(incoming, "package.json"), "{}");
  try {
    await run("npm", "install", "--ignore-scripts", "--no-audit", PACKAGE);
    // Run by name, because npm may be set never to run install scripts. It puts the platform's binary in place.
    await run(nodeCommand(), "node_modules/opencode-ai/postinstall.mjs");
    rmSync(join(paths.openCode, "node_modules"), { recursive: true, force: true });
    renameSync(join(incoming, "node_modules"), join(paths.openCode, "node_modules"));
  } catch (error) {
    throw errorFor("agent_not_available", "install_failed", { detail: messageOf(error) });
  } finally {
    rmSync(incoming, { recursive: true, force: true });
  }
}

async function listModels(baseUrl: string, apiKey: string | null, environment: Environment): Promise<string[]> {
  try {
    const headers: Environment = apiKey ? { authorization: `Bearer ${apiKey}` } : {};
    const response = await webRequest(
      `${baseUrl}/models`,
      { headers, signal: AbortSignal.timeout(LIST_MS) },
      environment,
    );
    if (!response.ok) throw new Error(`status ${response.status}`);
    const { data } = z.object({ data: z.array(z.object({ id: z.string() })).min(1) }).parse(JSON.parse(response.body));
    return data.map(({ id }) => id);
  } catch (error) {
    throw new SaidError(sentence("server_lists_no_models", { address: baseUrl, detail: saidOf(error) }));
  }
}

function promptFile({ paths }: Context, systemPrompt: string): string {
  const path = join(
    paths.openCode,
    `prompt-${createHash("sha256").update(systemPrompt).digest("hex").slice(0, 16)}.md`,
  );
  mkdirSync(paths.openCode, { recursive: true });
  writeFileSync(path, systemPrompt);
  return path;
}

export const isOpenCodeConfigured = ({ settings }: Context): boolean =>
  Boolean(settings.get("cockpitAgent.apiKey") ?? settings.get("cockpitAgent.baseUrl"));

export async function openCodeVariables(
  context: Context,
  systemPrompt: string,
  environment: Environment,
): Promise<Environment> {
  if (!isOpenCodeConfigured(context))
    throw new SaidError(sentence("no_model_server", { cause: signInAdvice(COCKPIT_AGENT) }));
  const { settings } = context;
  const apiKey = settings.get("cockpitAgent.apiKey");
  const ownServer = settings.get("cockpitAgent.baseUrl")?.replace(/\/$/, "");
  const baseURL = ownServer ?? OPENROUTER.baseUrl;
  const preferred = settings.get("cockpitAgent.model") ?? (ownServer ? null : OPENROUTER.model);
  const listed = await listModels(baseURL, apiKey, environment).catch((error: unknown) =>
    preferred ? [] : Promise.reject(error),
  );
  const ids = [...(preferred ? [preferred] : []), ...listed];
  const model = `${OPENCODE_PROVIDER}/${ids[0]}`;
  const models = Object.fromEntries(
    ids.map((id) => [id, { modalities: { input: ["text", "image"], output: ["text"] } }]),
  );
  const config = {
    model,
    // Otherwise titles would go to a model that the user did not choose.
    small_model: model,
    agent: { title: { disable: true } },
    enabled_providers: [OPENCODE_PROVIDER],
    provider: {
      [OPENCODE_PROVIDER]: {
        npm: "@ai-sdk/openai-compatible",
        options: { baseURL, apiKey: apiKey ?? undefined },
        models,
      },
    },
    permission: PERMISSIONS,
    instructions: systemPrompt ? [promptFile(context, systemPrompt)] : [],
    share: "disabled",
  };
  return {
    OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
    // It always opens an HTTP port, and without this anyone on the machine could run commands through it.
    OPENCODE_SERVER_PASSWORD: randomBytes(24).toString("hex"),
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
  };
}
