// GitHub's REST interface, through the user's own `gh`. Cockpit never sees a token.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { CockpitError } from "../../contract/errors.ts";
import { errorFor, type Said, sentence } from "../../contract/sentences/index.ts";
import { MB } from "../../helpers/bytes.ts";
import type { Environment } from "../../helpers/environment.ts";
import { parseObject } from "../../helpers/lines.ts";

const ANSWER_MS = 60_000;
/** Of a longer reply only the end is kept, which is all that is wanted of a log. */
const BODY_CHARACTERS = 16 * MB;
const MOST_PAGES = 30;
const UNSTATED_PAUSE_MS = 60_000;

export interface Repository {
  host: string;
  owner: string;
  name: string;
}

/** Null for another forge. GH_HOST names a GitHub Enterprise server. */
export function repositoryAt(url: string, { GH_HOST }: Partial<Environment>): Repository | null {
  const [, given = "", owner, name] =
    /^(?:[a-z+]+:\/\/)?(?:[^@/]+@)?([\w.-]+)(?::\d+\/|[:/])\/?([\w.-]+)\/([\w.-]+?)(?:\.git)?\/?$/i.exec(url) ?? [];
  const host = given.toLowerCase().replace(/^(ssh|www)\.(?=github\.com$)/, "");
  return owner && name && (host === "github.com" || host === GH_HOST?.toLowerCase()) ? { host, owner, name } : null;
}

export class GitHubError extends CockpitError {
  constructor(
    message: Said,
    readonly status: number | null = null,
    /** For a rate limit, when it ends. */
    readonly retryAt?: number,
  ) {
    super("github_failed", message);
  }
}

interface Reply {
  status: number;
  headers: Headers;
  body: string;
}

const errorBody = z.object({ message: z.string(), errors: z.array(z.object({ message: z.string() })).catch([]) });

function failureOf({ status, headers, body }: Reply): GitHubError {
  const { message = "", errors = [] } = errorBody.safeParse(parseObject(body)).data ?? {};
  const said = `GitHub answered ${status}: ${[message, ...errors.map((error) => error.message)].join(". ")}.`;
  const isSpent = headers.get("x-ratelimit-remaining") === "0";
  const isLimit =
    status === 429 || (status === 403 && (isSpent || headers.has("retry-after") || /rate limit/i.test(message)));
  const advice = status === 422 ? "Mend that" : "Check `gh auth status`";
  if (!isLimit) return new GitHubError(`${said} ${advice}, then try again.`, status);
  const pause = Number(headers.get("retry-after")) * 1000;
  const resetAt = isSpent ? Number(headers.get("x-ratelimit-reset")) * 1000 : 0;
  const retryAt = pause ? Date.now() + pause : resetAt || Date.now() + UNSTATED_PAUSE_MS;
  return new GitHubError(`${said} Try again after ${new Date(retryAt).toISOString()}.`, status, retryAt);
}

async function readReply(output: AsyncIterable<string>): Promise<Reply | null> {
  let [head, body] = ["", ""];
  for await (const chunk of output) {
    body += chunk;
    const end = head ? null : /\r?\n\r?\n/.exec(body);
    if (end) [head, body] = [body.slice(0, end.index), body.slice(end.index + end[0].length)];
    if (body.length > 2 * BODY_CHARACTERS) body = body.slice(-BODY_CHARACTERS);
  }
  const [first = "", ...lines] = head.split(/\r?\n/);
  const status = Number(/^HTTP\S* (\d+)/.exec(first)?.[1]);
  const fields = lines.flatMap((line) => {
    const [, name, value] = /^(link|retry-after|x-ratelimit-\w+): (.*)/i.exec(line) ?? [];
    return name && value ? [[name, value] as [string, string]] : [];
  });
  return status ? { status, headers: new Headers(fields), body } : null;
}

export class GitHub {
  constructor(
    readonly repository: Repository,
    private readonly environment: Environment,
  ) {}

  /** Paths are below the repository's own. */
  async read<Value>(path: string, schema: z.ZodType<Value>, input?: object): Promise<Value> {
    return this.parse(path, await this.request(path, input), schema);
  }

  async readText(path: string): Promise<string> {
    return (await this.request(path)).body;
  }

  async readAll<Value>(path: string, schema: z.ZodType<Value[]>): Promise<Value[]> {
    const values: Value[] = [];
    for (let page = 1; page <= MOST_PAGES; page++) {
      const reply = await this.request(`${path}${path.includes("?") ? "&" : "?"}per_page=100&page=${page}`);
      values.push(...this.parse(path, reply, schema));
      if (!reply.headers.get("link")?.includes('rel="next"')) break;
    }
    return values;
  }

  private parse<Value>(path: string, { body }: Reply, schema: z.ZodType<Value>): Value {
    try {
      return schema.parse(JSON.parse(body));
    } catch {
      throw new GitHubError(
        `GitHub's reply about ${path} could not be read. Check \`gh auth status\`, then try again.`,
      );
    }
  }

  private async request(path: string, input?: object): Promise<Reply> {
    const { host, owner, name } = this.repository;
    const sending = input ? ["--method", "POST", "--input", "-"] : [];
    const gh = spawn("gh", ["api", "--hostname", host, "--include", ...sending, `repos/${owner}/${name}/${path}`], {
      cwd: "/",
      env: { ...this.environment, NO_COLOR: "1", CLICOLOR_FORCE: "0", GH_FORCE_TTY: "", GH_NO_UPDATE_NOTIFIER: "1" },
      timeout: ANSWER_MS,
    });
    await once(gh, "spawn").catch(() => {
      throw errorFor("unsupported", "gh_missing");
    });
    gh.stdin.on("error", () => {}).end(input && JSON.stringify(input));
    const [reply, complaint, [code]] = await Promise.all([
      readReply(gh.stdout.setEncoding("utf8")),
      text(gh.stderr),
      once(gh, "close"),
    ]);
    if (reply && reply.status >= 400) throw failureOf(reply);
    if (reply && code === 0) return reply;
    throw new GitHubError(sentence("gh_failed", { detail: complaint.trim() || "it did not answer in time." }));
  }
}
